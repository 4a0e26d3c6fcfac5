"""`repair`, with a scripted model and a test runner that is one line of shell."""

import json
import signal
import sys
import threading

import pytest

from planlang_client import sdk
from planlang_interpreter.exec.confinement import missing_protections
from tests.faults.processes import wait_until, watched
from tests.support.cli import Cli, priced_config, write_files
from tests.support.endpoint import tool_calls

needs_confinement = pytest.mark.skipif(bool(missing_protections()), reason="this machine can't confine code")

RUNNER = """#!/bin/sh
echo "<testsuite>"
for test in tests/*; do
  grep -q pass "$test" && result= || result="<failure/>"
  echo "<testcase name='$test'>$result</testcase>"
done
echo "</testsuite>"
"""
PROJECT = {
    "run": RUNNER,
    "lib.txt": "the product\n",
    "tests/good": "pass\n",
    "tests/stale": b"caf\xe9 cr\xe8me\r\nfail\r\n",
    "tests/bug": "fail\n",
    "tests/clumsy": "fail\n",
    "tests/cheat": "fail\n",
}
REPAIR = (
    "repair",
    "project",
    "--test",
    "./run > {junit}",
    "--allow-exec",
    "--yes",
    "--budget=50",
    "--arg",
    "attempts=1",
)


def engineer(request):
    """Mends `stale`. Its fix of `clumsy` breaks another test, and that of `cheat` is refused."""
    task, fields = "".join(request.asked.task), request.asked.schema["properties"]
    name = task.partition('"tests/')[2].partition('"')[0]
    if "label" in fields:
        return {
            "reason": "It is so.",
            "label": "product_bug" if name == "bug" else "test_bug",
            "file": "lib.txt",
            "line": 1,
        }
    if "accept" in fields:
        return {"reason": "No.", "accept": name != "cheat"}
    if request.tool_results:
        return {"note": "Done.", "mended": True}
    edits = [(f"tests/{name}", "fail", "pass"), ("lib.txt", "product", "edited")]
    edits += [("tests/good", "pass", "fail")] * (name == "clumsy")
    return tool_calls(*(("edit", {"path": path, "old": old, "new": new}) for path, old, new in edits))


PATCH = (
    b"diff --git a/tests/stale b/tests/stale\n--- a/tests/stale\n+++ b/tests/stale\n"
    b"@@ -1,2 +1,2 @@\n caf\xe9 cr\xe8me\r\n-fail\r\n+pass\r\n"
)


@pytest.mark.slow
@needs_confinement
@pytest.mark.skipif(sys.platform != "linux", reason="it finds the processes through /proc")
def test_only_a_sound_fix_is_kept_even_if_all_is_killed_mid_edit(tmp_path, endpoint):
    project = write_files(tmp_path / "project", PROJECT)
    before = {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}
    edited, killed = threading.Event(), threading.Event()

    def answer(request):
        if "Edited tests/stale." in request.tool_results and not edited.is_set():
            edited.set()
            killed.wait(30)
        return engineer(request)

    endpoint.answer = answer
    with watched(tmp_path / "home") as (processes, sockets):
        cli = Cli(tmp_path, config=priced_config(endpoint.url), env={"TMPDIR": str(sockets)})
        command = cli.start(*REPAIR)
        wait_until(lambda: edited.is_set() or command.poll() is not None)
        assert edited.is_set(), cli.finish(command)
        processes.kill(number=signal.SIGKILL)
        killed.set()
        assert cli.finish(command).code != 0
        run_id = cli("runs", "--json").record["run_id"]
        with (tmp_path / "fix.patch").open("wb") as file:
            resumed = cli.finish(cli.start("resume", run_id, stdout=file))
        run = cli("result", run_id, "--json").record

    assert (resumed.code, (tmp_path / "fix.patch").read_bytes()) == (3, PATCH), resumed.err
    assert {test["id"]: test["status"] for test in run["tests"]} == {
        "tests/bug": "product_bug",
        "tests/cheat": "unresolved",
        "tests/clumsy": "unresolved",
        "tests/stale": "fixed",
    }
    assert (
        "lib.txt:1" in resumed.err and "no longer do: tests/good" in resumed.err and "refused" in resumed.err
    )
    asked = [json.dumps(request.body) for request in endpoint.requests]
    assert len(asked) == len(set(asked)) + 1  # The call that was in flight.
    assert {path: path.read_bytes() for path in project.rglob("*") if path.is_file()} == before


@needs_confinement
def test_a_repair_from_python_gives_its_patch_and_the_real_bugs(tmp_path, endpoint):
    endpoint.answer = engineer
    files = {name: PROJECT[name] for name in ("run", "lib.txt", "tests/stale", "tests/bug")}
    write_files(tmp_path, {"c.toml": priced_config(endpoint.url)})
    done = sdk.repair(
        write_files(tmp_path / "project", files),
        test="./run > {junit}",
        allow_exec=True,
        budget=50,
        approve=True,
        config=tmp_path / "c.toml",
        home=tmp_path / "home",
    )
    assert (done.patch, done.tests) == (PATCH, {"tests/bug": "product_bug", "tests/stale": "fixed"})
    assert [(found["file"], found["test"]) for found in done.findings] == [("lib.txt", "tests/bug")]


def test_code_runs_only_where_the_command_and_the_server_allow_it(cli, model, tmp_path):
    write_files(tmp_path / "project", PROJECT)
    unasked, unserved = cli(*REPAIR[:4]), cli(*REPAIR)
    assert (unasked.code, unserved.code, model.requests) == (2, 2, [])
    assert "give --allow-exec" in unasked.err and "started without --allow-exec" in unserved.err
