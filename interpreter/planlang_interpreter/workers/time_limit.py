"""A limit on the processor time of one piece of work on the event loop.

A schema comes from a plan, and its `pattern` or `$ref` can make validation take years. The `re` module has no
timeout, but it does stop for a signal, as does any Python code. So one timer covers every such case.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn


class TooSlow(BaseException):
    """It is no `Exception`, so that no library's handler takes it for a verdict on the value."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Only the main thread gets signals. Inside another limit, that one stays in force."""
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getitimer(signal.ITIMER_VIRTUAL)[0]
    ):
        yield
        return
    signal.signal(signal.SIGVTALRM, _expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, signal.SIG_IGN)


def _expire(*_: object) -> NoReturn:
    raise TooSlow
