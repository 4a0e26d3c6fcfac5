"""Reads all that the release stored, and orders each completed run again. The ledger must answer."""

import hashlib
from dataclasses import replace

from plain import show

from planlang_client.sdk import Client, read_table


def digest(*texts):
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]


with Client() as client:
    show("ledger", client.ledger_stats())
    runs = [client.get_run(run.id) for run in list(client.list_runs())[::-1]]
    for number, run in enumerate(runs):
        threads = {
            thread.worker.id: [
                [digest(*(message.text for message in turn.messages)), turn.reply, turn.tool_calls]
                for turn in thread.turns
            ]
            for thread in client.list_threads(run.id)
        }
        events = client.watch(run.id, past_only=True)
        seen = {
            "status": run.status,
            "texts": digest(run.order.job, run.quote.plan),
            "usage": run.usage,
            "record": client.get_result(run.id),
            "workers": client.list_workers(run.id),
            "threads": threads,
            "events": [event.status.status if event.status else event.phase or event.log for event in events],
        }
        show(f"run {number}", seen)

    for number, run in enumerate(runs):
        if run.status == "completed" and not run.order.allow_exec:
            again = client.wait(client.submit(run.order).id)
            assert client.get_result(again.id).value == client.get_result(run.id).value
            show(f"run {number} again", [again.status, again.quote.origin, again.usage.spent])

    # No batch is as it was, so the answers must come from the ledger's items.
    table = read_table("tickets.csv")
    texts = replace(table, columns=["text"], rows=[[row[1]] for row in table.rows[::-1]])
    labelled = next(run for run in runs if run.order.job.startswith("classify"))
    again = client.wait(client.submit(replace(labelled.order, work_id=client.put_work(texts))).id)
    show("rows reversed", client.get_result(again.id).value)
