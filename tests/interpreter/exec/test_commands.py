import asyncio
import os
import sys
from pathlib import Path

import pytest

from planlang_interpreter.exec import child
from planlang_interpreter.exec.normalising import Normaliser
from planlang_interpreter.exec.runner import OUTPUT_CHARACTERS, Output, Runner


def test_a_command_gets_a_fresh_copy(runner, scratches):
    files = {"bin/go": "#!/bin/sh\ncat data; echo problem >&2; rm data; exit 124", "data": "text\n"}
    assert runner.command(files, "bin/go") == Output(124, "text\nproblem\n", timed_out=False)
    assert runner.command(files, "mkdir -p a/b; chmod 0 a/b a ..; ls data").exit_code == 0
    assert not list(scratches.iterdir())


def test_a_timeout_is_named(runner):
    output = runner.command({}, "sleep 100", seconds=0.1)
    assert output.timed_out
    assert "more than 0.1 s" in output.text


def test_long_output_keeps_its_head_and_tail(runner, monkeypatch):
    text = runner.command({}, "seq 100000").text
    assert text.startswith("1\n2\n") and text.endswith("\n100000\n") and "[... cut ...]" in text
    assert len(text) < OUTPUT_CHARACTERS + 20
    monkeypatch.setattr(child, "MOST_OUTPUT_MB", 1)
    assert runner.command({}, "yes").text.endswith("it printed more than 1 MB]\n")


@pytest.mark.parametrize(
    "names", [["../out"], ["/out"], ["a/../../../out"], [""], ["a", "a/b"], ["a/b", "a"]]
)
def test_a_bad_path_is_refused(runner, scratches, names):
    with pytest.raises(ValueError, match=r"inside the work|both a file and a folder"):
        runner.command(dict.fromkeys(names, ""), "true")
    assert not list(scratches.iterdir())


def test_no_more_run_at_once_than_there_are_cores(monkeypatch):
    running, most, real_run = 0, 0, child.run

    async def counted(*arguments):
        nonlocal running, most
        running += 1
        most = max(most, running)
        try:
            return await real_run(*arguments)
        finally:
            running -= 1

    async def several():
        runner = Runner(unconfined=True)
        return await asyncio.gather(*(runner.command({}, f"echo {number}") for number in range(3)))

    monkeypatch.setattr(child, "run", counted)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0}, raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    assert [output.text for output in asyncio.run(several())] == ["0\n", "1\n", "2\n"]
    assert most == 1


def test_equal_runs_give_equal_text(method, runner, scratches):
    script = "import json, os, sys\n"
    script += "print(object(), set('abcdef'), os.getcwd(), os.environ['HOME'], sys.executable)"
    first, second = (runner.command({"a.py": script + "\njson.loads('')"}, "python a.py") for _ in range(2))
    assert first == second
    assert 'File "a.py", line 3' in first.text
    assert 'File "<python>/json/decoder.py"' in first.text
    assert str(scratches) not in first.text
    assert sys.prefix == sys.base_prefix or sys.prefix not in first.text


@pytest.mark.parametrize(
    ("raw", "normal"),
    [
        ("\x1b[31mred\x1b[0m\x07\r\n", "red\n"),
        ("/s/work/a.py /s/work /s/junit.xml /t/x /s/workshop", "a.py . ../junit.xml /tmp/x ../workshop"),
        ("../../opt/env/lib/python3.12/site-packages/x/y.py:3", "<site-packages>/x/y.py:3"),
        ("<A object at 0x7f3a5c2b1d90> <a.Lon...f3a5c2b1d90>", "<A object at 0x...> <a.Lon...>"),
        ("<Mock id='140234567890123'> /tmp/tmpab_3k9zq/f", "<Mock id='...'> /tmp/tmp.../f"),
        ("==== 1 failed, 2 passed in 65.10s (0:01:05) ====", "1 failed, 2 passed in ..."),
        ("Ran 3 tests in 0.002s", "Ran 3 tests in ..."),
        ("test result: ok. 1 passed; finished in 0.01s", "test result: ok. 1 passed; finished in ..."),
        ("--- FAIL: TestA (0.00s)\nok  \tpkg\t0.003s", "--- FAIL: TestA\nok  \tpkg\t..."),
        ("  duration_ms: 1.52", "  duration_ms: ..."),
        # Values under test stay as they are.
        ("E   assert 'done in 1.5s' == 0xdeadbeef, /a/s/work/b /root/x", None),
    ],
)
def test_normalising(raw, normal):
    assert Normaliser(Path("/s"), Path("/s/work"), "/t").output(raw) == (normal or raw)
