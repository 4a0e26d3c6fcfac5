"""Takes a run through the methods of the Python client, in an empty home."""

from decimal import Decimal
from pathlib import Path

from plain import show

from planlang_client.sdk import (
    Client,
    InputError,
    NotFoundError,
    Order,
    PlanlangError,
    StateError,
    Table,
    read_folder,
    read_table,
)

PLAN = 'result = {path: agent("Sum this up.", data=read(path)) for path in work}'


def reason_of(kind, call, *arguments):
    try:
        call(*arguments)
    except PlanlangError as error:
        assert isinstance(error, kind) and error.message
        return error.reason
    raise AssertionError(f"no {kind.__name__}")


with Client(config=Path("planlang.toml"), home=Path("empty").absolute()) as client:
    work_id = client.put_work(read_folder("shop"))
    show(
        "works", [work_id, client.put_work(read_table("tickets.csv")), client.put_work(Table(["a"], [["b"]]))]
    )
    show("excerpts", client.get_excerpts(work_id, [("basket.py", 2, 3)]))
    client.put_measurement("worker", "It finds half of the bugs.")
    assert "It finds half of the bugs." in client.scout(work_id, budget=Decimal(10))

    order = Order(plan=PLAN, work_id=work_id, budget=Decimal(10))
    show("check", client.check(order))
    show("estimate", client.estimate(order))
    run = client.wait(client.submit(order, idempotency_key="once").id)
    assert client.submit(order, idempotency_key="once").id == run.id
    show("held", run)
    show("paused", client.wait(client.approve(run.id[:8], allow=Decimal("0.2")).id).status)
    show("cancelled", client.cancel(run.id).status)
    client.resume(run.id, allow=10, max_agents=10)
    show("last event", list(client.watch(run.id))[-1].status)
    show("completed", client.get_run(run.id))
    show("result", client.get_result(run.id))
    show("thread", client.get_thread(run.id, client.list_workers(run.id)[0].id))

    written = client.wait(client.write_plan(Order(job="Name three colours")).id)
    show("written", [written.status, written.quote.origin, client.refuse(written.id).status])
    show("imported", client.import_ledger(b"".join(client.export_ledger(run.id))))
    show("pruned", client.prune_ledger(30, dry_run=True))
    show("not found", reason_of(NotFoundError, client.get_run, "ffffffff"))
    show("wrong state", reason_of(StateError, client.approve, written.id))
    show("bad input", reason_of(InputError, read_folder, "missing"))
