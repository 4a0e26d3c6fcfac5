"""Everything that the client raises.

PlanlangError
├── InputError        a path, an argument or the configuration is wrong
├── NotFoundError     no such run, worker or work
├── StateError        the state of the run, or of the service, forbids the call
│   └── UnfinishedError  a job of `sdk` did not reach its end
└── UnavailableError  a service can't be reached, or went away
"""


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
