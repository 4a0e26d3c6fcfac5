import pytest

from planlang_client.sdk import Client, Order, Work
from tests.support.endpoint import tool_calls

PLAN = 'agent("Look.", tools=["ls"], phase="Look")\nresult = agent("Sum up.", model="fast", phase="Write")'


@pytest.mark.slow
def test_a_limit_is_suggested_after_five_comparable_runs(cli, address, model):
    def run(replicate, turns, plan=PLAN):
        model.answer = lambda request: (
            tool_calls(("ls", {})) if request.tools and len(request.tool_results) < turns else "ok"
        )
        order = Order(plan=plan, job="history", work_id=work_id, budget=9, replicate=replicate)
        return client.wait(client.submit(order, approve=True).id).id

    with Client(address) as client:
        work_id = client.put_work(Work({"history.txt": "text\n"}))
        for replicate, turns in enumerate([1, 7, 2, 1]):
            run(replicate, turns)
        # Neither another plan nor a repeat from the ledger is evidence.
        run(9, 12, PLAN + "\n# another")
        early = cli("history", run(0, 1), "--json").record
        later = cli("history", run(4, 3))
    assert early["suggested"] is None and len(early["runs"]) == 5
    assert [
        (g["phase"], g["model"], g["calls"], g["tool_uses"], g["cost"]) for g in early["runs"][0]["groups"]
    ] == [
        ("Look", "worker", 2, {"ls": 1}, 0.4),
        ("Write", "fast", 1, {}, 0.2),
    ]
    assert later.out.splitlines()[-3:] == [
        "  --budget 2.25",
        "  limits.max_steps = 12",
        "  max_calls=10 for the role worker in Look",
    ]
