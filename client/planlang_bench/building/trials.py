"""Runs a library's examples in confined children, on a scratch copy."""

import compileall
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from planlang_bench.building.examples import Module
from planlang_bench.building.library import write_files
from planlang_client.errors import InputError, PlanlangError
from planlang_interpreter.exec.confinement import Limits, Unconfinable, confined

SEEDS = (1, 2)
"""Of Python's hashing and of `random`. They are not the benchmark's seed."""
HANGS = "hangs"

_MOST_STEPS = 2_000_000
_WIDTH = min(os.cpu_count() or 1, 8)
# For a server's whole life. Each trial has a limit of its own.
_LIMITS = Limits(seconds=6 * 3600, memory_mb=1024)

Item = TypeVar("Item")
T = TypeVar("T")
Lines = Mapping[str, Collection[int]]


@dataclass(frozen=True)
class TrialResult:
    """`failed` holds what each such example gave. `trouble` is why the file is of no use, if it isn't."""

    passed: frozenset[int] = frozenset()
    failed: Mapping[int, str] = field(default_factory=dict)
    trouble: str = ""
    steps: int = 0
    reached: Lines = field(default_factory=dict)


class Trials:
    """Each trial is a fresh fork of a server that has run no example."""

    def __init__(self, sources: Mapping[str, str], names: Mapping[str, str], *, unconfined: bool) -> None:
        self._sources, self._names, self._unconfined = sources, names, unconfined
        self._idle: dict[int, list[subprocess.Popen[str]]] = {seed: [] for seed in SEEDS}
        self._servers: list[subprocess.Popen[str]] = []
        self._starting = threading.Lock()
        self._closed = False
        self.run_at_start: Lines = {}
        """The lines that ran before any fork. An edit to them would come too late."""

    def __enter__(self) -> "Trials":
        with contextlib.ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="planlang-bench-")))
            write_files(self._folder / "library", self._sources)
            shutil.copy(Path(__file__).with_name("trial_server.py"), self._folder)
            with warnings.catch_warnings(action="ignore"):
                compileall.compile_dir(self._folder / "library", quiet=2, optimize=0)
            self._threads = ThreadPoolExecutor(_WIDTH)
            stack.callback(self._stop)
            self._idle[SEEDS[0]].append(self._start(SEEDS[0]))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def each(self, job: Callable[[Item], T], items: Iterable[Item]) -> Iterator[T]:
        """Like `map`, on all processors."""
        return self._threads.map(job, items)

    def run(
        self,
        module: Module,
        seed: int = SEEDS[0],
        *,
        edited: tuple[str, str] | None = None,
        without: Collection[int] = (),
        usual: TrialResult | None = None,
    ) -> TrialResult:
        """Runs a file's examples. `edited` is a path and the source to put there.

        A trial hangs if it takes far more steps than the `usual` one. Only that one notes the lines reached.
        """
        examples = [
            {
                **vars(example.parsed),
                "options": list(example.parsed.options.items()),
                "docstring": example.docstring,
                "index": index,
            }
            for index, example in enumerate(module.examples)
            if index not in without
        ]
        steps = 10 * usual.steps + 50_000 if usual else _MOST_STEPS
        request = {"path": module.path, "examples": examples, "edited": edited, "steps": steps}
        try:
            server = self._idle[seed].pop()
        except IndexError:
            server = self._start(seed)
        reply = _ask(server, request | {"trace": usual is None})
        self._idle[seed].append(server)
        if reply is None:
            return TrialResult(trouble=HANGS)
        failed = {int(index): got for index, got in reply["failed"].items()}
        reached = {path: frozenset(lines) for path, lines in reply["reached"].items()}
        return TrialResult(frozenset(reply["passed"]), failed, reply["trouble"], reply["steps"], reached)

    def _start(self, seed: int) -> subprocess.Popen[str]:
        # Without site-packages, what happens to be installed can't change the benchmark.
        command = [sys.executable, "-S", "-P", "-B", "-X", "utf8", str(self._folder / "trial_server.py")]
        try:
            launch = confined(
                command, self._folder, _LIMITS, unconfined=self._unconfined, env={"PYTHONHASHSEED": str(seed)}
            )
        except Unconfinable as error:
            advice = "If you trust the library's code, pass --allow-unconfined."
            raise InputError("UNCONFINABLE", f"{str(error).rstrip('.')}. {advice}") from None
        with self._starting:
            if self._closed:
                raise PlanlangError("INTERRUPTED", "interrupted")
            server = subprocess.Popen(
                launch.argv,
                env=launch.env,
                cwd=self._folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
            self._servers.append(server)
        self.run_at_start = _ask(server, {"seed": seed, "names": dict(self._names)})
        return server

    def _stop(self) -> None:
        with self._starting:
            self._closed = True
        for server in self._servers:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(server.pid, signal.SIGKILL)
        self._threads.shutdown(cancel_futures=True)
        for server in self._servers:
            with contextlib.suppress(BrokenPipeError), server:
                pass


def _ask(server: subprocess.Popen[str], request: Mapping[str, Any]) -> Any:
    assert server.stdin and server.stdout and server.stderr
    with contextlib.suppress(BrokenPipeError):
        print(json.dumps(request), file=server.stdin, flush=True)
    if reply := server.stdout.readline():
        return json.loads(reply)
    cause = server.stderr.read().strip().rpartition("\n")[2] or "it was killed"
    raise PlanlangError("TRIALS_FAILED", f"the process that runs the library's examples ended: {cause}")
