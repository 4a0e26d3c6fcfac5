"""Ways for a process to restrict itself for good: resource limits and, on Linux, a seccomp filter."""

import ctypes
import os
import resource
import struct
import sys

# One instruction of a filter: operation, instructions to skip if true, and if false, operand.
Instruction = tuple[int, int, int, int]
LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
ALLOW, FAIL_WITH = 0x7FFF0000, 0x00050000
DENY = FAIL_WITH | 1  # EPERM

# The kernel's number for each architecture, and its column in a table of system calls.
_ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2


def limit(kind: int, value: int, grace: int = 0) -> None:
    hard = resource.getrlimit(kind)[1]
    most = value + grace if hard == resource.RLIM_INFINITY else min(value + grace, hard)
    resource.setrlimit(kind, (min(value, most), most))


def prctl(option: int, first: int = 0, second: int = 0) -> bool:
    function = ctypes.CDLL(None).prctl
    function.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
    return bool(function(option, first, second, 0, 0) == 0)


def forbid_new_privileges() -> bool:
    return prctl(_PR_SET_NO_NEW_PRIVS, 1)


def call_column() -> int | None:
    """Which of a system call's numbers holds here: 0 on x86-64, 1 on AArch64, None anywhere else."""
    machine = os.uname().machine
    known = sys.platform == "linux" and machine in _ARCHITECTURES and sys.maxsize > 2**32
    return _ARCHITECTURES[machine][1] if known else None


def filter_calls(steps: list[Instruction]) -> bool:
    """Installs a filter whose `steps` start with the call's number loaded. Needs a `call_column`."""
    architecture = _ARCHITECTURES[os.uname().machine][0]
    program = [(LOAD, 0, 0, 4), (IF_EQUAL, 1, 0, architecture), (RETURN, 0, 0, DENY), (LOAD, 0, 0, 0), *steps]
    instructions = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = ctypes.create_string_buffer(struct.pack("HP", len(program), ctypes.addressof(instructions)))
    return forbid_new_privileges() and prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(header))
