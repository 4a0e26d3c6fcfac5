"""Exit codes. Scripts rely on them."""

from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    REJECTED = 1
    BAD_INPUT = 2
    PARTIAL = 3
    NEEDS_PERSON = 4
    FAILED = 5


BY_STATUS = {
    "completed": Exit.DONE,
    "refused": Exit.REJECTED,
    "partial": Exit.PARTIAL,
    "running": Exit.PARTIAL,
    "held": Exit.NEEDS_PERSON,
    "paused": Exit.NEEDS_PERSON,
    "interrupted": Exit.FAILED,
    "cancelled": Exit.FAILED,
    "failed": Exit.FAILED,
}
