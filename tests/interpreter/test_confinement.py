"""The process layer by itself: plain Python in the real sandbox, with no language check in the way."""

import asyncio
import marshal
import socket
import sys

import pytest

from planlang_interpreter.sandbox.process import SandboxKilled, open_sandbox, sandbox_layers

# Not compiled by RestrictedPython, so it can reach every module that the child has loaded.
PROLOGUE = """
modules = log.__globals__["current_task"].__globals__["sys"].modules
os, ctypes, builtins = modules["os"], modules["ctypes"], modules["builtins"]
libc = ctypes.CDLL(None, use_errno=True)
def attempt(action):
    try:
        return action()
    except builtins.OSError as error:
        return "denied"
def call(name, *arguments):
    return "denied" if builtins.getattr(libc, name)(*arguments) == -1 else "done"
"""
only_with_seccomp = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has seccomp")


def unchecked(expression):
    async def run():
        code = marshal.dumps(compile(f"{PROLOGUE}\nresult = {expression}", "<plan>", "exec")).hex()
        start = {"code": code, "functions": ["log"], "values": {}, "budget": "0", "memory_mb": 300}
        async with open_sandbox(start | {"cpu_seconds": 5}) as sandbox:
            [[kind, value, *_]] = await sandbox.receive()
        assert kind == "result", value
        return value

    return asyncio.run(run())


def test_the_attempts_below_can_succeed_where_the_call_is_allowed():
    assert unchecked('[attempt(lambda: os.write(1, b"")), call("write", 1, b"", 0)]') == [0, "done"]


def test_it_has_no_environment(monkeypatch):
    monkeypatch.setenv("LLM_API_KEY", "secret")
    assert set(unchecked("list(os.environ)")) <= {"PYTHONHASHSEED", "LC_CTYPE", "__CF_USER_TEXT_ENCODING"}


def test_it_cannot_read_or_create_a_file(tmp_path):
    (tmp_path / "there").write_text("secret")
    opens = [
        f"os.open({str(tmp_path / 'there')!r}, os.O_RDONLY)",
        f"os.open({str(tmp_path / 'new')!r}, os.O_CREAT)",
    ]
    assert unchecked(f"[attempt(lambda: {opens[0]}), attempt(lambda: {opens[1]})]") == ["denied"] * 2
    assert not (tmp_path / "new").exists()


def test_it_cannot_open_a_socket():
    families = [int(socket.AF_INET), int(socket.AF_UNIX)]
    assert unchecked(f'[call("socket", family, 1, 0) for family in {families}]') == ["denied"] * 2


@only_with_seccomp
def test_it_cannot_free_a_descriptor_or_lift_a_limit_to_get_around_that(tmp_path):
    (tmp_path / "there").write_text("secret")
    attempts = [
        "os.close(2)",
        f"os.unlink({str(tmp_path / 'there')!r})",
        f"os.stat({str(tmp_path)!r})",
        "os.kill(os.getppid(), 0)",
    ]
    assert unchecked("[" + ", ".join(f"attempt(lambda: {a})" for a in attempts) + "]") == ["denied"] * 4
    assert unchecked('call("setrlimit", 7, ctypes.create_string_buffer(16))') == "denied"
    assert (tmp_path / "there").exists()


@only_with_seccomp
def test_it_cannot_start_a_process():
    assert unchecked('[attempt(os.fork), attempt(lambda: os.execv("/bin/true", ["true"]))]') == ["denied"] * 2


@only_with_seccomp
def test_every_layer_is_reported():
    assert asyncio.run(sandbox_layers()) == ["cpu", "memory", "descriptors", "seccomp"]


def test_a_failed_start_is_not_blamed_on_the_plan_but_an_end_without_a_word_is():
    async def start_without_a_plan():
        async with open_sandbox({"cpu_seconds": 5}) as sandbox:
            await sandbox.receive()

    with pytest.raises(SandboxKilled, match="could not start"):
        asyncio.run(start_without_a_plan())
    with pytest.raises(AssertionError, match="ran out of memory or stack"):
        unchecked('modules["sys"].exit(1)')
