"""Everything that the client raises.

PlanlangError
├── InputError        a path, an argument or the configuration is wrong
├── NotFoundError     no such run, worker or work
├── StateError        the state of the run, or of the service, forbids the call
│   └── UnfinishedError  a job of `sdk` did not reach its end
└── UnavailableError  a service can't be reached, or went away
"""

import contextlib
from collections.abc import Iterator

from planlang_proto.memory import OUT_OF_MEMORY, is_out_of_memory, out_of_memory_message


class PlanlangError(Exception):
    """`reason` is stable, such as "NO_SUCH_RUN". `message` is for a person."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason, self.message = reason, message

    def __str__(self) -> str:
        return self.message


class InputError(PlanlangError):
    """A path, an argument or the configuration is wrong."""


class NotFoundError(PlanlangError):
    """The call names a run, worker or work that doesn't exist."""


class StateError(PlanlangError):
    """The call is fine, but the state of the run or of the service forbids it."""


class UnavailableError(PlanlangError):
    """A service can't be reached, or went away."""


def lack_of_memory() -> PlanlangError:
    return PlanlangError(OUT_OF_MEMORY, f"{out_of_memory_message('planlang')}. No stored answer is lost")


@contextlib.contextmanager
def reporting_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        # Its frames hold what filled the memory.
        error.__traceback__ = error.__context__ = None
        raise lack_of_memory() from None
