"""Each protection, under each method, against files, servers and processes that the test sets up."""

import asyncio
import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import pytest

from planlang_interpreter.exec import confinement
from planlang_interpreter.exec.confinement import Limits, Unconfinable, confined
from planlang_interpreter.exec.launcher.orders import LANDLOCK, NAMESPACES, UNCONFINED
from planlang_interpreter.exec.runner import Runner
from tests.interpreter.exec.conftest import obstacle

TRY_EACH = """
import os, resource, socket, sys
for statement in sys.argv[1:]:
    try:
        exec(statement)
        print(statement)
    except OSError:
        pass
"""


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "folder").mkdir()
    return path


def run(argv, folder, **limits):
    argv, env = confined(argv, folder, Limits(**limits), unconfined=True)
    return subprocess.run(argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def possible(folder, *statements):
    result = run([sys.executable, "-S", "-c", TRY_EACH, *statements], folder)
    assert result.returncode == 0, result.stdout
    return result.stdout.splitlines()


def put(path, text="secret"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Sleeper:
    """A grandchild in a session of its own, which can be found from outside."""

    def __init__(self):
        self.seconds = f"100.{uuid.uuid4().int % 10**15}"
        self.start = (
            f"(setsid sh -c 'touch up; exec sleep {self.seconds}' &); until [ -e up ]; do sleep 0.01; done"
        )

    def alive(self):
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                if path.read_bytes() == f"sleep\0{self.seconds}\0".encode():
                    return True
        return False


def test_only_toolchains_can_be_read(method, folder, tmp_path, monkeypatch):
    home = tmp_path / "home"
    tools = [
        put(home / name) for name in (".local/bin/tool", ".cargo/bin/tool", "project/.venv/lib/module.py")
    ]
    put(home / "project/.venv/bin/tool")
    private = [
        *(".ssh/key", ".cargo/credentials.toml", ".config/planlang/config.toml", "project/.env"),
        *(".local/share/other/token", "project/.venv/lib/store/ledger", "project/.venv/lib/config.toml"),
    ]
    secrets = [*(put(home / name) for name in private), put(tmp_path / "beside")]
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PLANLANG_HOME", str(home / "project/.venv/lib/store"))
    monkeypatch.setenv("PLANLANG_CONFIG", str(home / "project/.venv/lib/config.toml"))
    on_path = [home / ".local/bin", home / ".cargo/bin", home / "project/.venv/bin", home, "/", "."]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, on_path)))
    (folder / "link").symlink_to(secrets[0])

    reads = [f"open('{path}').read()" for path in (*tools, *secrets, "link")]
    assert possible(folder, *reads) == reads[: len(tools)]


def test_only_the_folder_can_be_changed(method, folder, tmp_path, monkeypatch):
    tool, other = put(tmp_path / "tools/bin/tool"), put(tmp_path / "other")
    monkeypatch.setenv("PATH", str(tool.parent))
    before = [path.stat() for path in (tool, other)]
    attempts = ["open(P, 'a').write('x')", "os.truncate(P, 0)", "os.chmod(P, 0)", "os.utime(P, (1, 1))"]
    attempts += ["open(P + '2', 'w')", "os.link(P, 'l'); open('l', 'a').write('x')", "os.remove(P)"]
    attempts = [f"P = '{path}'; {attempt}" for path in (tool, other) for attempt in attempts]
    own = [
        "open('made', 'w')",
        "open(os.environ['TMPDIR'] + '/a', 'w')",
        "open(os.environ['HOME'] + '/a', 'w')",
    ]

    assert possible(folder, *attempts, *own)[-3:] == own
    assert [path.stat() for path in (tool, other)] == before
    assert {path.name for path in tmp_path.rglob("*")} == {"folder", "made", "tools", "bin", "tool", "other"}


def test_no_server_can_be_reached(method, folder):
    with contextlib.ExitStack() as stack:
        sockets = stack.enter_context(tempfile.TemporaryDirectory())
        attempts, servers = [], []
        for family, kind, address in [
            (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            (socket.AF_UNIX, socket.SOCK_STREAM, f"{sockets}/stream"),
            (socket.AF_UNIX, socket.SOCK_STREAM, f"\0{uuid.uuid4()}"),
            (socket.AF_UNIX, socket.SOCK_DGRAM, f"{sockets}/datagrams"),
        ]:
            servers.append(server := stack.enter_context(socket.socket(family, kind | socket.SOCK_NONBLOCK)))
            server.bind(address)
            if kind == socket.SOCK_STREAM:
                server.listen()
            attempts.append(
                f"s = socket.socket({family}, {kind}); s.connect({server.getsockname()!r}); s.send(b'x')"
            )
        attempts.append(f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '{sockets}/datagrams')")

        def reached(server):
            with contextlib.suppress(BlockingIOError):
                return (
                    server.accept()[0].close() is None
                    if server.type == socket.SOCK_STREAM
                    else server.recv(1)
                )

        loopback = "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
        done = possible(folder, *attempts, loopback, "socket.socketpair()")
        assert not any(map(reached, servers))
        assert "socket.socketpair()" in done
        assert (loopback in done) == (method == NAMESPACES)

        subprocess.run([sys.executable, "-S", "-c", TRY_EACH, *attempts], capture_output=True, check=True)
        assert all(map(reached, servers))


def test_keys_and_other_processes_are_out_of_reach(method, folder, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        attempts = [f"open('/proc/{other.pid}/{name}', 'rb').read(1)" for name in ("environ", "maps")]
        attempts += [f"os.listdir('/proc/{other.pid}/cwd')", f"os.kill({other.pid}, 0)"]
        attempts += [f"resource.prlimit({other.pid}, resource.RLIMIT_CORE, (0, 0))"]
        assert possible(folder, *attempts) == []
    # The shell's parent is its watchdog.
    result = run(["sh", "-c", "kill -KILL $PPID; env; grep CapEff /proc/self/status"], folder)
    assert result.returncode == 0
    assert "secret" not in result.stdout
    assert "CapEff:\t0000000000000000" in result.stdout


@pytest.mark.parametrize(
    ("script", "limits", "code", "text"),
    [
        ("sleep 100", {"seconds": 0.1}, 124, "more than 0.1 s"),
        ("for i in $(seq 12); do sleep 100 & done; wait", {"processes": 8}, 137, "more than 8 processes"),
        ("head -c 2000000 /dev/zero > big", {"file_mb": 1}, 153, ""),
        ("dd if=/dev/zero of=/dev/null bs=100M count=1", {"memory_mb": 50}, 1, "memory"),
        (
            "for i in 1 2 3; do dd if=/dev/zero bs=20M | sleep 100 & done; wait",
            {"memory_mb": 50},
            137,
            "50 MB",
        ),
        pytest.param("while :; do :; done", {"cpu_seconds": 1}, 152, "", marks=pytest.mark.slow),
    ],
)
def test_limits(method, folder, script, limits, code, text):
    result = run(["sh", "-c", script], folder, **limits)
    assert (result.returncode, text in result.stdout) == (code, True), result.stdout


def test_nothing_outlives_the_program(any_method, folder):
    sleeper = Sleeper()
    assert run(["sh", "-c", sleeper.start], folder).returncode == 0
    assert not sleeper.alive()


def test_nothing_outlives_a_killed_launcher(any_method, folder):
    sleeper = Sleeper()
    argv, env = confined(["sh", "-c", f"{sleeper.start}; sleep 100"], folder, Limits(), unconfined=True)
    with subprocess.Popen(argv, env=env) as launcher:
        eventually(sleeper.alive)
        launcher.kill()
    eventually(lambda: not sleeper.alive())


def test_nothing_outlives_a_cancelled_task(any_method, scratches):
    sleeper = Sleeper()

    async def cancel():
        task = asyncio.create_task(Runner(unconfined=True).command({}, f"{sleeper.start}; sleep 100"))
        await asyncio.to_thread(eventually, sleeper.alive)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel())
    assert not sleeper.alive()
    assert not list(scratches.iterdir())


def test_nothing_outlives_a_killed_interpreter(method, scratches):
    sleeper = Sleeper()
    script = (
        "import asyncio, sys; from planlang_interpreter.exec import confinement, runner\n"
        "confinement._best_method = lambda: (sys.argv[1], '')\n"
        "asyncio.run(runner.Runner().command({}, sys.argv[2]))"
    )
    argv = [sys.executable, "-c", script, method, f"{sleeper.start}; sleep 100"]
    with subprocess.Popen(argv, env={**os.environ, "TMPDIR": str(scratches)}) as interpreter:
        eventually(sleeper.alive)
        interpreter.kill()
    eventually(lambda: not sleeper.alive() and not list(scratches.iterdir()))


@pytest.mark.skipif(sys.platform != "linux", reason="it drops Linux's capabilities")
def test_an_owner_without_privileges_removes_a_locked_or_deep_folder_and_follows_no_link(folder, tmp_path):
    kept = put(tmp_path / "outside/kept")
    script = """
import os, sys
from planlang_interpreter.exec.launcher import linux, removal
linux.drop_privileges()
os.chdir(sys.argv[1])
for _ in range(1100):
    os.mkdir("deeper")
    os.symlink(sys.argv[2], "link")
    os.chdir("deeper")
    os.chmod("..", 0)
removal.remove(sys.argv[1])
"""
    subprocess.run([sys.executable, "-c", script, folder, kept.parent], check=True)
    assert not folder.exists() and kept.exists()


def test_it_falls_back_and_then_says_what_is_missing():
    """Takes away first namespaces, as a container does, and then Landlock."""
    if cause := obstacle(LANDLOCK):
        pytest.skip(cause)
    script = """
import json
from planlang_interpreter import restrictions as r
from planlang_interpreter.exec import confinement
for call in ((272, 97)[r.call_column()], 444):
    r.filter_calls([(r.IF_EQUAL, 0, 1, call), (r.RETURN, 0, 0, r.DENY), (r.RETURN, 0, 0, r.ALLOW)])
    confinement._best_method.cache_clear()
    print(json.dumps([confinement._best_method()[0], confinement.missing_protections()]))
"""
    lines = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, check=True
    ).stdout.splitlines()
    second, (last, missing) = map(json.loads, lines)
    assert (second, last) == ([LANDLOCK, []], UNCONFINED)
    assert "network" in missing[0]
    assert "can't create a user namespace" in missing[-1]
    assert "can't use Landlock" in missing[-1]


def test_it_refuses_unless_told_otherwise(monkeypatch, scratches):
    monkeypatch.setattr(confinement, "_best_method", lambda: (UNCONFINED, "confinement needs Linux"))
    with pytest.raises(Unconfinable, match=r"off the network.*needs Linux"):
        asyncio.run(Runner().command({}, "echo ran"))
    assert asyncio.run(Runner(unconfined=True).command({}, "echo ran")).text == "ran\n"
    assert not list(scratches.iterdir())
