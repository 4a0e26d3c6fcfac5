"""Carries on every run that the release left paused or held. Each must end as its uninterrupted twin did."""

from decimal import Decimal

from plain import show

from planlang_client.sdk import Client

PRICE = Decimal("0.1")

with Client() as client:
    runs = list(client.list_runs())[::-1]
    waiting = [run for run in runs if run.order.replicate]
    assert {run.status for run in waiting} == {"paused", "held"}
    for run in waiting:
        before = client.get_run(run.id)
        (client.resume if run.status == "paused" else client.approve)(run.id, allow=5)
        after, result = client.wait(run.id), client.get_result(run.id)

        twin = next(other for other in runs if client.get_run(other.id).quote.plan == after.quote.plan)
        whole = client.get_result(twin.id)
        assert (after.status, after.usage.calls) == ("completed", twin.usage.calls), after.message
        assert after.usage.spent == after.usage.calls * PRICE, after.usage
        assert (result.value, result.patch) == (whole.value, whole.patch)
        seen = {"status": before.status, "before": before.usage, "after": after.usage, "record": result}
        show(f"replicate {run.order.replicate}", seen)
