"""The floor: nothing is stored."""

import asyncio

import aiohttp

from tests.benchmarks.speed.job import AT_ONCE, Clock, asker


def run(url, calls, folder):
    return asyncio.run(_run(url, calls))


async def _run(url, calls):
    async with aiohttp.ClientSession() as session:
        ask, numbers, answers, clock = asker(session, url), iter(range(calls)), [], Clock()

        async def work():
            for number in numbers:
                answers.append(await ask(number))

        await asyncio.gather(*(work() for _ in range(AT_ONCE)))
        return clock.stop(answers, calls)
