"""What the launcher is told, in one argument."""

import marshal

# How the program is kept from the rest of the machine.
NAMESPACES, LANDLOCK, UNCONFINED = "namespaces", "landlock", "unconfined"
# The exit codes of `timeout` and `env`.
TIMED_OUT, NOT_CONFINED, NOT_STARTED = 124, 125, 127
MEGABYTE = 1024 * 1024


class Orders:
    """Not a dataclass, whose import would double the time to start."""

    method: str
    caller: int
    folder: str
    seen_as: str  # where the program finds `folder`
    temporary: str
    disposable: bool  # whether to remove `folder` if the caller dies
    readable: list[str]
    links: dict[str, str]
    seconds: float
    cpu_seconds: int
    memory_mb: int
    file_mb: int
    processes: int

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)

    def encode(self) -> str:
        return marshal.dumps(vars(self)).hex()

    @classmethod
    def decode(cls, text: str) -> "Orders":
        return cls(**marshal.loads(bytes.fromhex(text)))
