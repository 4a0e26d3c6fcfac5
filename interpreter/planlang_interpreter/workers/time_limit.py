"""A limit on the processor time of one piece of work on the event loop.

A schema comes from a plan, and its `pattern` or `$ref` can make validation take years. The `re` module has no
timeout, but it does stop for a signal, as does any Python code. So one timer covers every such case.
"""

import signal
import threading
from types import FrameType

# An exception is lost if it is raised while Python closes a generator or runs a finaliser.
_AGAIN_SECONDS = 0.05


class TooSlow(BaseException):
    """It is no `Exception`, so that no library's handler takes it for a verdict on the value."""


class TimeLimit:
    """Only the main thread gets signals. Inside another limit, that one stays in force."""

    _in_force: "TimeLimit | None" = None
    _has_handler = False

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def __enter__(self) -> None:
        if TimeLimit._in_force or threading.current_thread() is not threading.main_thread():
            return
        if not TimeLimit._has_handler:
            signal.signal(signal.SIGVTALRM, TimeLimit._expire)
            TimeLimit._has_handler = True
        TimeLimit._in_force = self
        signal.setitimer(signal.ITIMER_VIRTUAL, self._seconds, _AGAIN_SECONDS)

    def __exit__(self, *_: object) -> None:
        if TimeLimit._in_force is self:
            TimeLimit._in_force = None
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    @staticmethod
    def _expire(_: int, frame: FrameType | None) -> None:
        leaving = frame is not None and frame.f_code is TimeLimit.__exit__.__code__
        if TimeLimit._in_force and not leaving:
            raise TooSlow
