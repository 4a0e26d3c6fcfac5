"""Running out of memory, with limits on processes that the test has started."""

import contextlib
import re
import resource
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.faults.processes import wait_until, watched
from tests.support.cli import Cli, priced_config, write_files
from tests.support.endpoint import Endpoint

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

MB = 2**20
# 40 MB, and a plan whose result holds it all.
LARGE = {f"work/{n}.txt": f"some text {n}\n" * 800_000 for n in range(4)}
PLAN = 'result = [agent("Hello"), [read(path) for path in work]]\n'
RUN = ("run", "p.plan", "--work=work", "--yes", "--json")
PROGRAM = """
import resource, sys
from planlang_client import sdk
from tests.faults.test_memory import leave

leave(0, 20)
for call in (lambda: sdk.read_folder("work"), lambda: sdk.review("work", checklist=["It is signed."])):
    try:
        call()
    except sdk.PlanlangError as error:
        print(error.reason)
"""


def leave(pid, megabytes):
    """Lets a process take only that much more. Gives what lifts the limit."""
    used = int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{pid or 'self'}/status").read_text())[1]) * 1024
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    before = resource.prlimit(pid, resource.RLIMIT_DATA, (used + megabytes * MB, hard))
    return lambda: resource.prlimit(pid, resource.RLIMIT_DATA, before)


@pytest.fixture
def setting(tmp_path):
    with Endpoint() as endpoint, watched(tmp_path) as (processes, sockets):
        write_files(tmp_path, {"p.plan": PLAN})
        yield (
            Cli(tmp_path, config=priced_config(endpoint.url), env={"TMPDIR": str(sockets)}),
            endpoint,
            processes,
        )


def test_python_gets_an_error_of_ours(tmp_path):
    cli = Cli(write_files(tmp_path, LARGE), env={"PYTHONPATH": str(Path(__file__).parents[2])})
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=cli.env, capture_output=True)
    assert (done.stdout.split(), done.stderr) == ([b"OUT_OF_MEMORY"] * 2, b"")


@pytest.mark.parametrize("megabytes", [40, pytest.param(150, marks=pytest.mark.slow)])
def test_a_command_says_so(setting, megabytes):
    cli, _, _ = setting
    write_files(cli.folder, LARGE)
    done = cli.finish(cli.start(*RUN[:-1], limit=(resource.RLIMIT_DATA, megabytes * MB)))
    assert done.code != 0 and "ran out of memory" in " ".join(done.err.split())


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["interpreter", "kernel"])
def test_a_server_says_so_of_an_upload_and_goes_on(setting, kind):
    cli, _, processes = setting
    write_files(cli.folder, LARGE | {"p.plan": "result = 1\n"})
    with cli.serving() as cli.server:
        lift = leave(*processes.alive(kind), 30)
        assert re.search("r[au]n out of memory", cli(*RUN).out)
        # If it was gRPC's core that ran out, the process has ended, and `serve` starts another.
        with contextlib.suppress(ProcessLookupError):
            lift()
        wait_until(lambda: cli("run", "p.plan").code == 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "megabytes", "said"),
    [
        ("interpreter", 20, "interpreter ran out of memory"),
        ("interpreter", None, "interpreter was killed, as the system does when it runs out of memory"),
        ("kernel", None, "may have run out of memory"),
        ("sandbox", None, "perhaps for lack of memory"),
    ],
)
def test_a_run_says_so_and_can_be_resumed(setting, kind, megabytes, said):
    """Without `megabytes`, the process is killed."""
    cli, endpoint, processes = setting
    work, struck = LARGE if megabytes else {"work/a.txt": "short"}, threading.Event()
    write_files(cli.folder, work)
    endpoint.answer = lambda request: struck.wait(60) and "Hi"
    command = cli.start(*RUN)
    endpoint.wait_for_requests(1, seconds=80)
    if megabytes:
        leave(*processes.alive(kind), megabytes)
    else:
        assert processes.kill(kind)
    struck.set()
    stopped = cli.finish(command)
    assert stopped.code != 0 and said in stopped.out
    processes.wait_until_gone()
    resumed = cli("resume", stopped.record["run_id"], "--json").record
    assert resumed["result"] == ["Hi", list(work.values())]
    # Only the kernel's end can lose the answer that was on its way.
    assert len(endpoint.requests) == 1 + (kind == "kernel")
