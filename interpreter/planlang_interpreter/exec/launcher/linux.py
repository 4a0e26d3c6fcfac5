"""Calls into Linux that Python doesn't wrap."""

import ctypes
import os
import struct

from planlang_interpreter.restrictions import forbid_new_privileges

_LIBC = ctypes.CDLL(None, use_errno=True)
_CAPABILITIES_VERSION_3 = 0x20080522


def call(function: str, *arguments: int | str | bytes | None, doing: str) -> int:
    """Calls a function of the C library. A failure is an OSError that says what we were `doing`."""
    result: int = getattr(_LIBC, function)(*map(_for_c, arguments))
    if result == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"can't {doing}: {os.strerror(number)}")
    return result


def drop_privileges() -> None:
    """Even root regains nothing by starting a program."""
    call("capset", struct.pack("Ii", _CAPABILITIES_VERSION_3, 0), bytes(24), doing="drop capabilities")
    if not forbid_new_privileges():
        raise OSError("can't forbid new privileges")


def _for_c(value: int | str | bytes | None) -> ctypes.c_long | bytes | None:
    if isinstance(value, int):
        return ctypes.c_long(value)
    return os.fsencode(value) if isinstance(value, str) else value
