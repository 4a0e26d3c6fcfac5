"""Commands that start, leave and lose services."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from tests.support.cli import Cli, priced_config, write_files


@pytest.fixture
def cli(tmp_path, endpoint):
    write_files(tmp_path, {"p.plan": 'result = agent("hello")\n'})
    return Cli(tmp_path, config=priced_config(endpoint.url))


@pytest.fixture
def release(endpoint):
    """The endpoint answers once this is set."""
    event = threading.Event()
    endpoint.answer = lambda request: event.wait(30) and "ok"
    yield event
    event.set()


@pytest.mark.slow
def test_a_detached_run_outlives_its_command(cli, endpoint, release):
    detached = cli("run", "p.plan", "--budget", 9, "--detach")
    assert detached.code == 0
    endpoint.wait_for_requests(1)
    release.set()
    watched = cli("watch", detached.out.strip())
    assert (watched.code, watched.out) == (0, "ok\n")


@pytest.mark.slow
def test_an_interpreter_that_dies_gets_one_message(cli, endpoint, release):
    command = cli.start("run", "p.plan", "--budget", 9, "--json")
    endpoint.wait_for_requests(1)
    child = subprocess.check_output(["pgrep", "-P", str(command.pid), "-f", "planlang_interpreter"])
    os.kill(int(child), signal.SIGKILL)
    release.set()
    lost = cli.finish(command)
    assert (lost.code, lost.record["error"]["reason"], lost.err.count("error:")) == (5, "SERVICE_LOST", 1)
    assert f"planlang resume {lost.record['run_id']}" in lost.err


def test_the_interpreters_log_is_redacted():
    script = """
import logging, planlang_interpreter.process as process
async def serve(*_):
    logging.error("a fault", exc_info=ValueError("ghp_" + "a1B2" * 9))
process.serve = serve
process.main()
"""
    ended = subprocess.run(
        [sys.executable, "-c", script, "--kernel", "unused"], capture_output=True, text=True
    )
    assert ended.stderr.endswith("a fault\nValueError: [secret]\n")
