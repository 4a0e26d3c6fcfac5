"""How an attempt ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from planlang_proto.v1.run_pb2 import ToolCall


@dataclass(frozen=True, slots=True)
class Completion:
    """The model replied, and the call is billed, whether or not the reply is any good."""

    text: str
    finish_reason: str
    defect: str
    # Input and output tokens, if the endpoint reported any that can be believed.
    usage: tuple[int, int] | None
    tool_calls: Sequence[ToolCall] = ()
    echo_json: str = ""


class Trouble(Enum):
    # Of this call alone.
    TRANSIENT = auto()
    FINAL = auto()
    TOO_LONG = auto()
    # Of every call to this endpoint.
    THROTTLED = auto()
    UNREACHABLE = auto()
    MISCONFIGURED = auto()
    OUT_OF_QUOTA = auto()


@dataclass(frozen=True, slots=True)
class Fault:
    trouble: Trouble
    message: str
    # The endpoint may have done the work, and may charge for it.
    billable: bool = False
    retry_after: float | None = None
    # The same request might pass if it did not ask for a form of answer.
    blames_format: bool = False
