"""Enum values as people and JSON spell them: `RUN_STATUS_HELD` is `held`."""

from planlang_proto.v1.run_pb2 import RunStatus, StopReason


def status_name(status: RunStatus.ValueType) -> str:
    return RunStatus.Name(status).removeprefix("RUN_STATUS_").lower()


def stop_reason_name(reason: StopReason.ValueType) -> str | None:
    return StopReason.Name(reason).removeprefix("STOP_REASON_").lower() if reason else None
