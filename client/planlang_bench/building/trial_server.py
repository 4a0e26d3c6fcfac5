"""Runs examples, in a confined process that forks for each trial. Only the standard library is at hand.

The library lies beside it. The first line of input gives the seed and the modules that examples
take for granted, and each later line is a trial. Each line gets one line of JSON back.
"""

import doctest
import gc
import importlib
import io
import itertools
import json
import os
import random
import re
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any, NoReturn

# Steps are counted, so that a busy machine gives the same result. These catch what takes no steps.
_CPU_SECONDS, _SECONDS = 15, 300
_ROOT = f"{Path(__file__).resolve().with_name('library')}/"
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_FILE_EVENTS = ("chmod", "chown", "link", "mkdir", "remove", "rename", "rmdir", "symlink", "truncate")
_PROCESS_EVENTS = ("exec", "fork", "forkpty", "kill", "killpg", "posix_spawn", "system")
_EFFECTS = {
    **{f"os.{name}": "writes files" for name in _FILE_EVENTS},
    **{f"os.{name}": "starts processes or threads" for name in _PROCESS_EVENTS},
    "subprocess.Popen": "starts processes or threads",
    "_thread.start_new_thread": "starts processes or threads",
    "_thread.start_joinable_thread": "starts processes or threads",
    "socket.__new__": "uses the network",
    "socket.getaddrinfo": "uses the network",
    "socket.gethostbyname": "uses the network",
    "builtins.input": "waits for input",
}


class _Watch:
    """Counts the lines that the library and its examples run, and notes which."""

    def __init__(self, limit: int) -> None:
        self.steps, self._limit = 0, limit
        self._lines: dict[str, set[int]] = {}

    def overrun(self) -> None:
        raise TimeoutError("it takes too many steps")

    def enter(self, frame: FrameType, event: str, argument: object) -> Any:
        file = frame.f_code.co_filename
        if not file.startswith((_ROOT, "<doctest")):
            return None
        note = self._lines.setdefault(file, set()).add

        def step(frame: FrameType, event: str, argument: object) -> Any:
            note(frame.f_lineno)
            self.steps += 1
            if self.steps > self._limit:
                self.overrun()
            return step

        return step

    def reached(self) -> dict[str, list[int]]:
        files = [file for file in self._lines if file.startswith(_ROOT)]
        return {file.removeprefix(_ROOT): list(filter(None, self._lines[file])) for file in files}


class _Trial(_Watch):
    """One file's examples, in a process that ends with them."""

    def __init__(self, request: dict[str, Any], pipe: int) -> None:
        super().__init__(request["steps"])
        self._request, self._pipe = request, pipe
        self.passed: list[int] = []
        self.failed: dict[int, str] = {}
        self._effect = ""

    def run(self, seed: int, names: dict[str, Any], functions: dict[str, list[FunctionType]]) -> NoReturn:
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
        signal.alarm(_SECONDS)
        sys.addaudithook(self._audit)
        time.sleep = lambda seconds: self._refuse("sleeps")
        try:
            if edited := self._request["edited"]:
                _plant(edited[0], edited[1], functions)
            random.seed(seed)
            sys.settrace(self.enter)
            module = _imported(self._request["path"])
        except ModuleNotFoundError:
            self.end("needs a missing package")
        except BaseException:
            self.end("can't be imported")
        for _, group in itertools.groupby(self._request["examples"], lambda example: example["docstring"]):
            random.seed(seed)
            _Runner(self, list(group)).go(names | vars(module))
        self.end("")

    def overrun(self) -> NoReturn:
        self.end("hangs")

    def end(self, trouble: str) -> NoReturn:
        """Exits, since the library could catch an exception."""
        sys.settrace(None)
        outcome = {"passed": self.passed, "failed": self.failed, "steps": self.steps}
        outcome |= {"trouble": trouble if trouble == "hangs" else self._effect or trouble}
        outcome |= {"reached": self.reached() if self._request["trace"] else {}}
        data = json.dumps(outcome).encode()
        while data:
            data = data[os.write(self._pipe, data) :]
        os._exit(0)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Finds side effects, and keeps one trial from changing the next. Confinement is the guard."""
        if event in _EFFECTS:
            self._refuse(_EFFECTS[event])
        if event == "open" and arguments[2] & _WRITING:
            self._refuse("writes files")

    def _refuse(self, effect: str) -> NoReturn:
        self._effect = self._effect or effect
        raise PermissionError(f"an example that {effect} is not run")


class _Runner(doctest.DocTestRunner):
    """The examples of one docstring. `...` matches anything, as it does under pytest."""

    def __init__(self, trial: _Trial, examples: list[dict[str, Any]]) -> None:
        super().__init__(verbose=False, optionflags=doctest.ELLIPSIS)
        self._trial = trial
        # An example's `lineno` carries its index.
        self._examples = [
            doctest.Example(e["source"], e["want"], e["exc_msg"], e["index"], options=dict(e["options"]))
            for e in examples
        ]

    def go(self, names: dict[str, Any]) -> None:
        self.run(doctest.DocTest(self._examples, names, "example", None, 0, None))
        sys.settrace(self._trial.enter)

    def report_success(self, out: Any, test: Any, example: doctest.Example, got: str) -> None:
        self._trial.passed.append(example.lineno)

    def report_failure(self, out: Any, test: Any, example: doctest.Example, got: str) -> None:
        if got.startswith("Traceback") or "\nTraceback" in got:
            got = got.rstrip().rpartition("\n")[2]
        self._trial.failed[example.lineno] = re.sub(r"0x[0-9a-f]{6,}", "0x...", got.replace(_ROOT, ""))[:500]

    def report_unexpected_exception(self, out: Any, test: Any, example: Any, exc_info: Any) -> None:
        if isinstance(exc_info[1], RecursionError | MemoryError):
            self._trial.overrun()
        self.report_failure(out, test, example, f"{exc_info[0].__name__}: {exc_info[1]}")


def _imported(path: str) -> Any:
    """By its package's name if it has one, as pytest does, and otherwise by its path from the root."""
    file = Path(_ROOT, path)
    top = file.parent
    while top != Path(_ROOT) and (top / "__init__.py").exists():
        top = top.parent
    sys.path.append(str(top))
    parts = file.with_suffix("").relative_to(top).parts
    if len(parts) == 1 or parts[0] in sys.stdlib_module_names or (Path(_ROOT, parts[0]).exists()):
        parts = Path(path).with_suffix("").parts
    module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
    if module.__file__ != str(file):
        raise ImportError("another module has its name")
    return module


def _plant(path: str, source: str, functions: dict[str, list[FunctionType]]) -> None:
    """Makes `source` the code of a file, whether it is imported already or later."""
    file = _ROOT + path
    code = compile(source, file, "exec", dont_inherit=True)
    edited = {(part.co_qualname, part.co_firstlineno): part for part in _codes(code)}
    for function in functions.get(file, ()):
        old = function.__code__
        function.__code__ = edited.get((old.co_qualname, old.co_firstlineno), old)
    stored = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        return code if self.path == file else stored(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


def _codes(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            # Lambdas that share a line can't be told apart, and are made anew by their function.
            if not constant.co_name.startswith("<"):
                yield constant
            yield from _codes(constant)


def _serve() -> None:
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    warnings.simplefilter("ignore")
    os.chdir(_ROOT)
    sys.path.append(_ROOT.rstrip("/"))

    setup = json.loads(requests.readline())
    watch = _Watch(sys.maxsize)
    sys.settrace(watch.enter)
    names = {name: importlib.import_module(module) for name, module in setup["names"].items()}
    sys.settrace(None)
    functions: dict[str, list[FunctionType]] = {}
    for thing in gc.get_objects():
        if type(thing) is FunctionType:
            functions.setdefault(thing.__code__.co_filename, []).append(thing)
    # Otherwise each child's first collection would copy every page.
    gc.freeze()
    print(json.dumps(watch.reached()), file=replies, flush=True)

    for line in requests:
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                os.dup2(nothing, 2)
                os.close(replies.fileno())
                sys.stdout = sys.stderr = io.StringIO()
                _Trial(json.loads(line), writing).run(setup["seed"], names, functions)
            finally:
                os._exit(1)
        os.close(writing)
        with os.fdopen(reading) as pipe:
            outcome = pipe.read()
        ended_well = os.waitpid(child, 0)[1] == 0 and outcome
        print(outcome if ended_well else "null", file=replies, flush=True)


if __name__ == "__main__":
    _serve()
