"""The operating system's limits on the sandbox. They hold even if a plan gets past the language's checks."""

import contextlib
import ctypes
import os
import resource
import signal
import struct
import sys

# All the stretches between answers together may take this many times as long as one.
TOTAL_CPU_FACTOR = 30

# What a running plan needs: its two pipes, memory, the CPU timer, and a way to end.
_ALLOWED_CALLS = {
    #                 x86-64, AArch64
    "read": (0, 63),
    "write": (1, 64),
    "mmap": (9, 222),
    "mprotect": (10, 226),
    "munmap": (11, 215),
    "brk": (12, 214),
    "rt_sigreturn": (15, 139),
    "mremap": (25, 216),
    "madvise": (28, 233),
    "setitimer": (38, 103),
    "exit": (60, 93),
    "futex": (202, 98),
    "exit_group": (231, 94),
}
# The kernel's number for each architecture, and its column above.
_ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}

_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 1, 22, 38, 2
_LOAD_WORD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _DENY = 0x7FFF0000, 0x00050001  # the denial is EPERM


def confine(memory_mb: int, cpu_seconds: int) -> list[str]:
    """Confines this process for good, and names the layers that are on."""
    layers = ["cpu"]
    # These must end the process, but ignored signals are inherited, and Python makes an error of SIGINT.
    for number in (signal.SIGPROF, signal.SIGXCPU, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    _limit(resource.RLIMIT_CPU, cpu_seconds * TOTAL_CPU_FACTOR, grace=5)
    for kind in (resource.RLIMIT_CORE, resource.RLIMIT_FSIZE, resource.RLIMIT_NPROC):
        _limit(kind, 0)
    # macOS has no limit on address space.
    with contextlib.suppress(ValueError, OSError):
        _limit(resource.RLIMIT_AS, memory_mb * 1024 * 1024)
        layers.append("memory")
    # With no descriptor to spare, no file or socket opens, even where there is no seccomp.
    _limit(resource.RLIMIT_NOFILE, 3)
    layers.append("descriptors")
    if sys.platform == "linux" and _filter_system_calls():
        layers.append("seccomp")
    return layers


def restart_cpu_timer(seconds: int) -> None:
    """SIGPROF ends the process after this much more processor time, even inside a built-in."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


def _limit(kind: int, value: int, grace: int = 0) -> None:
    hard = resource.getrlimit(kind)[1]
    most = value + grace if hard == resource.RLIM_INFINITY else min(value + grace, hard)
    resource.setrlimit(kind, (min(value, most), most))


def _filter_system_calls() -> bool:
    prctl = ctypes.CDLL(None).prctl
    prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
    prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    machine = os.uname().machine
    if machine not in _ARCHITECTURES or sys.maxsize < 2**32:
        return False

    architecture, column = _ARCHITECTURES[machine]
    program = [(_LOAD_WORD, 0, 0, 4), (_JUMP_IF_EQUAL, 1, 0, architecture), (_RETURN, 0, 0, _DENY)]
    program.append((_LOAD_WORD, 0, 0, 0))
    for numbers in _ALLOWED_CALLS.values():
        program += [(_JUMP_IF_EQUAL, 0, 1, numbers[column]), (_RETURN, 0, 0, _ALLOW)]
    program.append((_RETURN, 0, 0, _DENY))

    instructions = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = ctypes.create_string_buffer(struct.pack("HP", len(program), ctypes.addressof(instructions)))
    return bool(
        prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
        and prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(header), 0, 0) == 0
    )
