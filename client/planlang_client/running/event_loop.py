"""Blocking functions that may be called from inside an event loop, as a notebook's is."""

import asyncio
import contextvars
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def run_to_end(coroutine: Coroutine[Any, Any, T]) -> T:
    return _in_another_thread(coroutine) if loop_is_running() else asyncio.run(coroutine)


def _in_another_thread(coroutine: Coroutine[Any, Any, T]) -> T:
    """A thread can run only one loop at a time."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine, context=contextvars.copy_context())

    async def result() -> T:
        return await task

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(result())

    with ThreadPoolExecutor(1) as thread:
        ended = thread.submit(run)
        try:
            return ended.result()
        except KeyboardInterrupt:
            if not ended.done():
                loop.call_soon_threadsafe(task.cancel)
            raise
