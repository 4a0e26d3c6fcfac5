"""Temporal's development server on a SQLite file: one workflow, and an async activity for each call."""

import asyncio
import shutil
from datetime import timedelta

from temporalio import activity, workflow

with workflow.unsafe.imports_passed_through():
    import aiohttp
    from temporalio.testing import WorkflowEnvironment
    from temporalio.worker import Worker

    from tests.benchmarks.speed.job import AT_ONCE, Clock, asker


@workflow.defn
class Job:
    @workflow.run
    async def run(self, calls: int) -> list:
        timeout = timedelta(minutes=10)
        return await asyncio.gather(
            *(workflow.execute_activity("ask", n, start_to_close_timeout=timeout) for n in range(calls))
        )


def run(url, calls, folder):
    return asyncio.run(_run(url, calls, folder))


async def _run(url, calls, folder):
    starting = WorkflowEnvironment.start_local(
        dev_server_existing_path=shutil.which("temporal"),
        dev_server_database_filename=str(folder / "temporal.db"),
        dev_server_log_level="never",
    )
    async with aiohttp.ClientSession() as session, await starting as server:
        ask = asker(session, url)

        @activity.defn(name="ask")
        async def call(number: int) -> dict:
            return await ask(number)

        async with Worker(
            server.client,
            task_queue="q",
            workflows=[Job],
            activities=[call],
            max_concurrent_activities=AT_ONCE,
        ):
            clock = Clock()
            return clock.stop(
                await server.client.execute_workflow(Job.run, calls, id="job", task_queue="q"), calls
            )
