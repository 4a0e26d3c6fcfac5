"""Running out of memory, which every process tells apart from a fault of its own."""

import errno
import mmap
import re

OUT_OF_MEMORY = "OUT_OF_MEMORY"
OUT_OF_MEMORY_STATUS = errno.ENOMEM
"""The exit status of a service that has run out."""

# What Python, protobuf, zlib, C++, threads and the loader of libraries say of it.
_SIGNS = re.compile(
    r"MemoryError|arena alloc failed|can(?:'t|not) allocate memory|bad_alloc"
    r"|can't start new thread|pthread_create failed|failed to map segment",
    re.IGNORECASE,
)
_SPARE_BYTES = 64 * 1024 * 1024


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
        return True
    # Other errors may quote a user's text.
    library = type(error).__module__.partition(".")[0] in ("google", "zlib")
    return (library or type(error) in (RuntimeError, ImportError)) and speaks_of_memory(str(error))


def speaks_of_memory(text: str) -> bool:
    return bool(_SIGNS.search(text))


def check_spare_memory() -> None:
    """For just before gRPC's core needs some, since that aborts without a word. No page is touched."""
    mmap.mmap(-1, _SPARE_BYTES, flags=mmap.MAP_PRIVATE).close()


def out_of_memory_message(process: str) -> str:
    return f"{process} ran out of memory. Free some, or give it less input at a time"
