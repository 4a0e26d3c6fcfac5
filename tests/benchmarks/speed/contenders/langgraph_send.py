"""LangGraph's map-reduce: `Send`, async nodes, `max_concurrency` and the SQLite checkpointer."""

import asyncio
import operator
from typing import Annotated, TypedDict

import aiohttp
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from tests.benchmarks.speed.job import AT_ONCE, Clock, asker


class State(TypedDict):
    calls: int
    answers: Annotated[list, operator.add]


def run(url, calls, folder):
    return asyncio.run(_run(url, calls, folder))


async def _run(url, calls, folder):
    async with (
        aiohttp.ClientSession() as session,
        AsyncSqliteSaver.from_conn_string(str(folder / "graph.db")) as saver,
    ):
        ask = asker(session, url)

        async def work(task):
            return {"answers": [await ask(task["number"])]}

        graph = StateGraph(State).add_node("work", work).add_edge("work", END)
        graph.add_conditional_edges(
            START, lambda state: [Send("work", {"number": n}) for n in range(state["calls"])], ["work"]
        )
        app, clock = graph.compile(checkpointer=saver), Clock()
        settings = {"configurable": {"thread_id": "1"}, "max_concurrency": AT_ONCE}
        state = await app.ainvoke({"calls": calls, "answers": []}, settings, durability="sync")
        return clock.stop(state["answers"], calls)
