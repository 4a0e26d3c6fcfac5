"""Watches the program's processes as a whole, which resource limits can't, and ends them."""

import os
import select
import signal
import time

from planlang_interpreter.exec.launcher.orders import MEGABYTE, TIMED_OUT, Orders

LOOK_EVERY = 0.1
_KILLED = 128 + signal.SIGKILL
# Fields of /proc/PID/stat, counted from the one after the name.
_PARENT, _THREADS, _RESIDENT_PAGES = 1, 17, 21


def watch(program: int, lifeline: int, orders: Orders) -> int:
    """Waits for the program's end, a limit, or the closing of `lifeline`. Returns the exit code."""
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    deadline, next_look = time.monotonic() + orders.seconds, time.monotonic() + LOOK_EVERY
    while True:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == program:
            return exit_code(status)
        if (now := time.monotonic()) >= deadline:
            return _stop(f"it ran for more than {orders.seconds:g} s", TIMED_OUT)
        if now >= next_look:
            next_look = now + LOOK_EVERY
            if excess := _excess(orders):
                return _stop(excess, _KILLED)
        ready = select.select([lifeline, woken], [], [], 0 if ended else LOOK_EVERY)[0]
        if lifeline in ready:
            return _KILLED
        if woken in ready:
            os.read(woken, 4096)


def end_all(program: int) -> None:
    """Without a process namespace. Orphans come to the watchdog, so it is done when it has no child."""
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.killpg(program, signal.SIGKILL)
    except OSError:
        pass
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for process in _descendants():
                    _kill(process)
                time.sleep(0.002)
    except ChildProcessError:
        pass


def exit_code(status: int) -> int:
    """As a shell gives it: 128 and the signal's number for a process that was killed."""
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def _excess(orders: Orders) -> str | None:
    family = _descendants().values()
    if sum(int(fields[_THREADS]) for fields in family) > orders.processes:
        return f"it had more than {orders.processes} processes and threads"
    pages = sum(int(fields[_RESIDENT_PAGES]) for fields in family)
    if pages * os.sysconf("SC_PAGE_SIZE") > orders.memory_mb * MEGABYTE:
        return f"it used more than {orders.memory_mb} MB of memory"
    return None


def _descendants() -> dict[int, list[bytes]]:
    children: dict[int, dict[int, list[bytes]]] = {}
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else []):
        try:
            with open(f"/proc/{name}/stat", "rb", buffering=0) as file:
                fields = file.read(4096).rpartition(b")")[2].split()
            children.setdefault(int(fields[_PARENT]), {})[int(name)] = fields
        except (OSError, IndexError):
            continue
    found: dict[int, list[bytes]] = {}
    parents = [os.getpid()]
    while parents:
        brood = children.pop(parents.pop(), {})
        found |= brood
        parents += brood
    return found


def _kill(process: int) -> None:
    try:
        os.kill(process, signal.SIGKILL)
    except OSError:
        return


def _stop(reason: str, code: int) -> int:
    # A full pipe that nobody reads must not keep the program alive.
    if select.select([], [2], [], 1)[1]:
        try:
            os.write(2, f"\n[stopped: {reason}]\n".encode())
        except OSError:
            return code
    return code
