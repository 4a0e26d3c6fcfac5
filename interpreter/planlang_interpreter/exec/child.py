"""Runs one launch to its end, and keeps a bounded part of what it prints."""

import asyncio
import contextlib
import signal
import time
from collections.abc import Awaitable
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE, STDOUT
from typing import TypeVar

from planlang_interpreter.exec.confinement import Launch
from planlang_interpreter.exec.launcher.orders import MEGABYTE, TIMED_OUT
from planlang_interpreter.signals import send_signal

T = TypeVar("T")

MOST_OUTPUT_MB = 64
# At each end. Far more than is returned, so that the final cut falls in text that is already normalised.
_KEPT_BYTES = 128 * 1024
# The launcher keeps the time. This is for output held open by a process that escaped an unconfined run.
_GRACE_SECONDS = 30


@dataclass(frozen=True)
class Output:
    exit_code: int
    text: str
    timed_out: bool


async def run(launch: Launch, seconds: float) -> Output:
    started = time.monotonic()
    starting = asyncio.ensure_future(
        asyncio.create_subprocess_exec(
            *launch.argv, env=launch.env, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, start_new_session=True
        )
    )
    head, tail, size, ended = b"", b"", 0, False
    try:
        process = await asyncio.shield(starting)
        assert process.stdout
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds + _GRACE_SECONDS):
                while size <= MOST_OUTPUT_MB * MEGABYTE and (chunk := await process.stdout.read(_KEPT_BYTES)):
                    room = _KEPT_BYTES - len(head)
                    head, tail, size = (
                        head + chunk[:room],
                        (tail + chunk[room:])[-_KEPT_BYTES:],
                        size + len(chunk),
                    )
        ended = process.stdout.at_eof()
    finally:
        code = await to_the_end(_end(starting, stop=not ended))

    if size > MOST_OUTPUT_MB * MEGABYTE:
        # Where the flood was stopped is a matter of timing, so its end is left out.
        tail = f"\n[stopped: it printed more than {MOST_OUTPUT_MB} MB]\n".encode()
    elif size > len(head) + len(tail):
        tail = b"\n[... cut ...]\n" + tail
    timed_out = code == TIMED_OUT and time.monotonic() - started >= seconds
    return Output(code, (head + tail).decode(errors="replace"), timed_out)


async def to_the_end(work: Awaitable[T]) -> T:
    """Awaits what must not be left half done. A cancellation takes effect afterwards."""
    task = asyncio.ensure_future(work)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled
    return task.result()


async def _end(starting: "asyncio.Future[asyncio.subprocess.Process]", stop: bool) -> int:
    process = await starting
    if stop:
        assert process.stdout
        send_signal(process, signal.SIGTERM)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_GRACE_SECONDS):
                while await process.stdout.read(_KEPT_BYTES):
                    pass
    return await process.wait() if process.returncode is None else process.returncode
