"""The processes that a test has started, directly or not. It reads /proc, so it needs Linux."""

import contextlib
import os
import signal
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

_ROLES = {
    "planlang_client": "command",
    "planlang_kernel": "kernel",
    "planlang_interpreter": "interpreter",
    "planlang_interpreter.plan_process": "sandbox",
}


class Process(NamedTuple):
    pid: int
    born: int
    """Tells it from a later process with the same id."""


class Processes:
    """Those that descend from this process from now on. Orphans are known by the test's folders."""

    def __init__(self, *folders):
        self._folders = [f"{folder}/" for folder in folders]
        self._earlier, self._ours = _pids(), set()

    def alive(self, kind=None):
        self._earlier &= (pids := _pids())
        living = _living(pids - self._earlier)
        arguments = {process: _arguments(process.pid) for process in living}
        self._ours |= {
            process
            for process in living
            if any(folder in f"{word}/" for folder in self._folders for word in arguments[process])
        }
        for _ in _ROLES:  # One generation each time.
            parents = {os.getpid(), *(process.pid for process in self._ours if process in living)}
            self._ours |= {process for process, parent in living.items() if parent in parents}
        ours = self._ours & living.keys()
        return sorted(process.pid for process in ours if kind in (None, _role(arguments[process])))

    def kill(self, kind=None, number=signal.SIGKILL):
        """Returns how many got the signal."""
        pids = self.alive(kind)
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        return len(pids)

    def wait_until_gone(self, kind=None):
        wait_until(lambda: not self.alive(kind), lambda: [_arguments(pid) for pid in self.alive(kind)])

    def resident_mb(self, kind):
        (pid,) = self.alive(kind)
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    def open_files(self, kind):
        (pid,) = self.alive(kind)
        return len(list(Path(f"/proc/{pid}/fd").iterdir()))


@contextlib.contextmanager
def watched(home):
    """Gives the processes and a short folder for their sockets. None of them outlives the block."""
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        processes = Processes(home, sockets)
        try:
            yield processes, Path(sockets)
        finally:
            processes.kill()


def wait_until(condition, explain=lambda: "it never happened", seconds=60, every=0.1):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(every)
    return found


def _pids():
    return {int(entry.name) for entry in os.scandir("/proc") if entry.name.isdecimal()}


def _living(pids):
    """Each process with its parent's id."""
    parents = {}
    for pid in pids:
        with contextlib.suppress(OSError):
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            # A zombie's other threads may still hold its files and locks.
            if fields and (fields[0] != b"Z" or int(fields[17]) > 1):
                parents[Process(pid, int(fields[19]))] = int(fields[1])
    return parents


def _arguments(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace").split("\0")
    return []


def _role(arguments):
    return next((_ROLES[word] for word in arguments if word in _ROLES), "")
