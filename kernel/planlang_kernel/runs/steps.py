"""`limits.max_steps`: the most model calls in one run."""

from collections.abc import Iterable

from planlang_proto.v1 import run_pb2
from planlang_proto.v1.kernel_pb2 import Ask, Stop


class MaxSteps:
    def __init__(self, most: int, earlier: Iterable[tuple[str, int]]) -> None:
        """`most` is 0 for no limit. `earlier` names the run's calls so far, which a resume may ask again."""
        self._most, self._calls = most, set(earlier)
        self._open, self._exceeded = 0, False

    def admits(self, ask: Ask) -> bool:
        if self._most:
            name = ask.worker_id, ask.turn
            if name not in self._calls and len(self._calls) >= self._most:
                self._exceeded = True
                return False
            self._calls.add(name)
        self._open += 1
        return True

    def answered(self) -> None:
        self._open -= 1

    def pause(self) -> Stop | None:
        """Once a call is past the limit, and those within it have ended."""
        if not self._exceeded or self._open:
            return None
        message = f"the run has reached its limit of {self._most:,} model calls (limits.max_steps)"
        return Stop(status=run_pb2.RUN_STATUS_PAUSED, reason=run_pb2.STOP_REASON_MAX_STEPS, message=message)
