"""The interpreter's handle on one sandbox process."""

import asyncio
import contextlib
import json
import signal
import sys
from collections.abc import AsyncIterator

from planlang_interpreter.sandbox.confinement import TOTAL_CPU_FACTOR, confine
from planlang_interpreter.sandbox.messages import LIMIT, MAX_LINE_BYTES, PipeMessage, Start
from planlang_interpreter.signals import send_signal

PLAN_PROGRAM = "planlang_interpreter.plan_process"


class SandboxKilled(Exception):
    """Something outside ended the sandbox. The plan is not at fault, and can run again."""


class Sandbox:
    def __init__(self, process: asyncio.subprocess.Process, start: Start) -> None:
        assert process.stdin and process.stdout
        self._process, self._stdin, self._stdout = process, process.stdin, process.stdout
        self._start = start
        self._outbox: list[PipeMessage] = []
        self._write(start)

    def send(self, *message: object) -> None:
        if not self._outbox:
            asyncio.get_running_loop().call_soon(self._flush)
        self._outbox.append(list(message))

    async def receive(self) -> list[PipeMessage]:
        line = await self._stdout.readline()
        if line.endswith(b"\n"):
            messages: list[PipeMessage] = json.loads(line)
            return messages
        return [[LIMIT, self._limit_behind(await self._process.wait()), 0]]

    def _limit_behind(self, exit_code: int) -> str:
        seconds = self._start["cpu_seconds"]
        if exit_code == 1:  # Python gave up before the plan began, as it does for an early SIGINT.
            raise SandboxKilled("the plan's process was interrupted as it started, or could not start")
        match -exit_code:
            case signal.SIGPROF:
                return f"the plan used more than {seconds} s of processor time between two answers"
            case signal.SIGXCPU:
                return f"the plan used more than {seconds * TOTAL_CPU_FACTOR} s of processor time in all"
            case signal.SIGKILL:
                raise SandboxKilled("the plan's process was ended by SIGKILL, perhaps for lack of memory")
            case signal.SIGTERM | signal.SIGINT | signal.SIGHUP:
                raise SandboxKilled(f"the plan's process was ended by {signal.Signals(-exit_code).name}")
        return f"the plan's process ran out of memory or stack (exit code {exit_code})"

    def _flush(self) -> None:
        self._write(self._outbox)
        self._outbox = []

    def _write(self, value: object) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(json.dumps(value, separators=(",", ":")).encode() + b"\n")


@contextlib.asynccontextmanager
async def open_sandbox(start: Start, program: str = PLAN_PROGRAM) -> AsyncIterator[Sandbox]:
    process = await _spawn("-m", program)
    try:
        yield Sandbox(process, start)
    finally:
        send_signal(process, signal.SIGKILL)
        await process.communicate()


async def sandbox_layers() -> list[str]:
    """What `confine` can switch on here. It can't be undone, so a child tries it."""
    process = await _spawn("-c", f"from {confine.__module__} import confine; print(*confine(1024, 10))")
    return (await process.communicate())[0].decode().split()


async def _spawn(*arguments: str) -> asyncio.subprocess.Process:
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", *arguments),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        env={"PYTHONHASHSEED": "0"},
        cwd="/",
        start_new_session=True,
        limit=MAX_LINE_BYTES,
    )
