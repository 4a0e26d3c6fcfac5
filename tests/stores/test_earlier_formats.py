"""What any release has stored opens, whole, in this one."""

import gzip
from decimal import Decimal

import pytest

from planlang_client.sdk import Order, Table
from planlang_kernel.home import Home
from planlang_kernel.store import schema
from tests.stores.make import FILES, HERE, LABELLING, ROWS, answer, client_of


@pytest.mark.parametrize("version", range(1, len(schema._MIGRATIONS) + 1))
def test_a_store_keeps_its_runs_and_answers_and_its_paused_run_goes_on(tmp_path, endpoint, version):
    home = Home(tmp_path / "home")
    home.create()
    home.store.write_bytes(gzip.decompress((HERE / f"{version}.sqlite.gz").read_bytes()))
    endpoint.answer = answer
    with client_of(tmp_path, endpoint) as client:
        counting, labelling, editing = client.list_runs()
        assert [(run.status, run.usage.spent) for run in (editing, labelling, counting)] == [
            ("completed", Decimal("0.6")),
            ("completed", Decimal("0.2")),
            ("paused", Decimal("0.4")),
        ]
        assert client.get_result(editing.id).patch.endswith(b"-old\n+new\n")
        editor, reader = client.list_threads(editing.id)
        assert editor.turns[0].tool_calls[0].name == "edit"
        assert FILES["a.py"] in reader.turns[0].messages[-1].text
        assert list(client.watch(editing.id))[-1].status.status == "completed"
        assert client.ledger_stats().answers == 6

        reversed_rows = client.put_work(Table(["text"], ROWS[::-1]))
        again = client.wait(client.submit(Order(plan=LABELLING, work_id=reversed_rows)).id)
        assert client.get_result(again.id).value == client.get_result(labelling.id).value[::-1]
        assert endpoint.requests == []

        client.wait(client.resume(counting.id, allow=5).id)
        assert client.get_result(counting.id).value == [f"Count to {n}." for n in range(4)]
        assert len(endpoint.requests) == 2
