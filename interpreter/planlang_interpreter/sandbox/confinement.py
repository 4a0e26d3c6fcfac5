"""The operating system's limits on the sandbox. They hold even if a plan gets past the language's checks."""

import contextlib
import resource
import signal
import sys

from planlang_interpreter.restrictions import (
    ALLOW,
    DENY,
    IF_EQUAL,
    RETURN,
    call_column,
    filter_calls,
    limit,
    prctl,
)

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
_PR_SET_PDEATHSIG = 1


def confine(memory_mb: int, cpu_seconds: int) -> list[str]:
    """Confines this process for good, and names the layers that are on."""
    layers = ["cpu"]
    # These must end the process, but ignored signals are inherited, and Python makes an error of SIGINT.
    for number in (signal.SIGPROF, signal.SIGXCPU, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    limit(resource.RLIMIT_CPU, cpu_seconds * TOTAL_CPU_FACTOR, grace=5)
    for kind in (resource.RLIMIT_CORE, resource.RLIMIT_FSIZE, resource.RLIMIT_NPROC):
        limit(kind, 0)
    # macOS has no limit on address space.
    with contextlib.suppress(ValueError, OSError):
        limit(resource.RLIMIT_AS, memory_mb * 1024 * 1024)
        layers.append("memory")
    # With no descriptor to spare, no file or socket opens, even where there is no seccomp.
    limit(resource.RLIMIT_NOFILE, 3)
    layers.append("descriptors")
    if sys.platform == "linux" and _filter_system_calls():
        layers.append("seccomp")
    return layers


def restart_cpu_timer(seconds: int) -> None:
    """SIGPROF ends the process after this much more processor time, even inside a built-in."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


def _filter_system_calls() -> bool:
    prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if (column := call_column()) is None:
        return False
    steps = []
    for numbers in _ALLOWED_CALLS.values():
        steps += [(IF_EQUAL, 0, 1, numbers[column]), (RETURN, 0, 0, ALLOW)]
    return filter_calls([*steps, (RETURN, 0, 0, DENY)])
