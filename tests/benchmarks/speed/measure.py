"""Runs a function in a fresh process, and adds up what that and all its descendants used. Linux only."""

import contextlib
import ctypes
import importlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_SAMPLE_SECONDS = 0.25


class Measured(NamedTuple):
    value: Any
    cpu_seconds: float
    peak_mb: float
    """The most that the processes held together, by their resident sizes."""
    seconds: float
    """From the process's start to its end."""


def measure(function, *arguments):
    """`function` is `module:name`. It gets the arguments and an empty folder, and returns a JSON value."""
    # A service that outlives its starter becomes our child, so that its time is counted.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    me = psutil.Process()
    others, before, peak = set(me.children(recursive=True)), _children_cpu(), 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as waiter:
        command = [sys.executable, "-m", __name__, function, json.dumps(arguments), folder]
        start, process = time.perf_counter(), subprocess.Popen(command)
        end = waiter.submit(lambda: (process.wait(), time.perf_counter()))
        while ours := set(me.children(recursive=True)) - others:
            peak = max(peak, sum(map(_resident, ours)))
            time.sleep(_SAMPLE_SECONDS)
            for orphan in set(me.children()) - others:
                if orphan.pid != process.pid:
                    os.waitpid(orphan.pid, os.WNOHANG)
        code, ended = end.result()
        assert code == 0, function
        value = json.loads(Path(folder, "value.json").read_text())
    return Measured(value, _children_cpu() - before, peak / 2**20, ended - start)


def _resident(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.memory_info().rss
    return 0


def _children_cpu():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


if __name__ == "__main__":
    (module, name), folder = sys.argv[1].split(":"), Path(sys.argv[3])
    value = getattr(importlib.import_module(module), name)(*json.loads(sys.argv[2]), folder)
    (folder / "value.json").write_text(json.dumps(value))
