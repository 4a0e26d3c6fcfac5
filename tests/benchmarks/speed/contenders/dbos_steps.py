"""DBOS on SQLite: one async workflow with concurrent steps, which is quicker than its polled queues."""

import asyncio

import aiohttp
from dbos import DBOS

from tests.benchmarks.speed.job import AT_ONCE, Clock, asker


def run(url, calls, folder):
    DBOS(config={"name": "speed", "system_database_url": f"sqlite:///{folder}/dbos.db", "log_level": "ERROR"})
    try:
        return asyncio.run(_run(url, calls))
    finally:
        DBOS.destroy()


async def _run(url, calls):
    async with aiohttp.ClientSession() as session:
        ask, slots = asker(session, url), asyncio.Semaphore(AT_ONCE)

        @DBOS.step()
        async def step(number):
            async with slots:
                return await ask(number)

        @DBOS.workflow()
        async def job():
            return await asyncio.gather(*(step(number) for number in range(calls)))

        DBOS.launch()
        clock = Clock()
        return clock.stop(await job(), calls)
