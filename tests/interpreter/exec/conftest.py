import asyncio
import os
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

from planlang_interpreter.exec import confinement
from planlang_interpreter.exec.launcher.orders import LANDLOCK, NAMESPACES, UNCONFINED
from planlang_interpreter.exec.runner import Runner

obstacle = cache(confinement._obstacle)


@pytest.fixture(autouse=True)
def plain_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}")


def _use(method, monkeypatch):
    if method != UNCONFINED and (cause := obstacle(method)):
        pytest.skip(cause)
    monkeypatch.setattr(confinement, "_best_method", lambda: (method, "chosen by the test"))
    return method


@pytest.fixture(params=[NAMESPACES, LANDLOCK])
def method(request, monkeypatch):
    return _use(request.param, monkeypatch)


@pytest.fixture(params=[NAMESPACES, LANDLOCK, UNCONFINED])
def any_method(request, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("the test finds processes through /proc")
    return _use(request.param, monkeypatch)


@pytest.fixture
def scratches(tmp_path, monkeypatch):
    """The folder in which scratch folders are made."""
    (folder := tmp_path / "scratches").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


class Blocking:
    """A runner for tests without an event loop. Files may be text."""

    def __getattr__(self, name):
        def run(files, *arguments, **options):
            files = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
            return asyncio.run(getattr(Runner(unconfined=True), name)(files, *arguments, **options))

        return run


@pytest.fixture
def runner():
    return Blocking()
