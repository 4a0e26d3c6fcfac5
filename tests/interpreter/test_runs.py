import random
import threading
import time
from decimal import Decimal

import pytest

from planlang_client.sdk import StateError
from tests.support import model
from tests.support.endpoint import error

FORTY = 'log("start")\nresult = parallel([lambda n=n: agent(f"question {n}") for n in range(40)])'


def asked(harness):
    return [request.last for request in harness.requests()]


def test_a_run_pauses_at_its_allowance_and_carries_on(harness):
    paused = harness.run(FORTY, budget=10, allow=5)
    assert (paused.run.status, paused.run.stop_reason, len(asked(harness))) == ("paused", "max_cost", 25)
    assert (paused.run.usage.spent, len(paused.result.answers)) == (5, 25)

    ended = harness.resume(paused, allow=10)
    assert (ended.run.status, len(asked(harness)), ended.run.usage.spent) == ("completed", 40, 8)
    assert (ended.run.usage.agents, ended.run.usage.calls, ended.run.usage.cached) == (40, 40, 0)
    assert [event.log for event in harness.client.watch(ended.run.id) if event.log] == ["start"]


def test_a_cancelled_run_resumes_without_repeating_an_answer(harness):
    release = threading.Event()
    harness.endpoint.answer = lambda request: (len(asked(harness)) < 5 or release.wait(30)) and request.last
    run_id = harness.start(FORTY)
    harness.endpoint.wait_for_requests(12)
    assert harness.client.cancel(run_id).status == "cancelled"
    release.set()

    ended = harness.resume(harness.wait(run_id))
    assert ended.value == [f"question {n}" for n in range(40)]
    assert (len(asked(harness)), ended.run.usage.spent) == (40, 8)


def test_thunks_that_share_state_make_the_same_calls_after_a_resume(harness):
    harness.endpoint.answer = lambda request: time.sleep(random.random() / 50) or request.last
    plan = """
order = []
def step(n):
    order.append(agent(f"first {n}"))
    return agent("so far", data=order)
result = parallel([lambda n=n: step(n) for n in range(20)])
"""
    ended = harness.run(plan, allow=3)
    for allowance in (5, 7, 9):
        assert ended.run.status == "paused"
        ended = harness.resume(ended, allow=allowance)
    assert (ended.run.status, len(asked(harness))) == ("completed", 40)


def test_nested_fan_out_is_free_the_second_time(harness):
    harness.endpoint.answer = lambda request: time.sleep(random.random() / 100) or model.answer(request)
    plan = """
def branch(n):
    seed = agent(f"seed {n}")
    return parallel([lambda k=k: [agent(f"{seed} {k}"), budget()] for k in {"a", None, ("b", None), "c"}])
result = parallel([lambda n=n: branch(n) for n in range(6)])
"""
    first = harness.run(plan)
    sent = len(asked(harness))
    again = harness.run(plan, approve=False)
    assert (again.value, len(asked(harness)), again.run.usage.spent) == (first.value, sent, 0)
    assert again.run.quote.estimate.to_pay == 0 < again.run.quote.estimate.expected


def test_retry_failed_asks_again_only_what_failed(harness):
    bad = {"question 3": error(400), "question 7": "junk"}
    harness.endpoint.answer = lambda request: bad.get(model.question_of(request)[0], "1")
    partial = harness.run(FORTY.replace('{n}")', '{n}", schema={"type": "integer"})'))
    assert (partial.run.status, len(partial.result.failures)) == ("partial", 2)
    with pytest.raises(StateError, match="--retry-failed"):
        harness.resume(partial)

    bad.clear()
    harness.endpoint.requests.clear()
    ended = harness.resume(partial, retry_failed=True)
    assert (ended.run.status, ended.value) == ("completed", [1] * 40)
    assert sorted(model.question_of(request)[0] for request in harness.requests()) == [
        "question 3",
        "question 7",
    ]
    junk = next(f["worker"] for f in partial.result.failures if f["reason"] == "invalid_output")
    assert [turn.reply for turn in harness.client.get_thread(ended.run.id, junk).turns] == ["junk", "junk"]


def test_the_worker_limit_pauses_and_a_higher_one_costs_only_the_rest(harness):
    held = harness.run(FORTY + '\nresult = agent("last")', allow=0)
    paused = harness.resume(held, allow=100, max_agents=40)
    assert (paused.run.status, paused.run.stop_reason, len(asked(harness))) == ("paused", "max_agents", 40)
    assert (harness.resume(paused, max_agents=41).run.status, len(asked(harness))) == ("completed", 41)


@pytest.mark.parametrize(("budget", "status"), [(1000, "held"), (7, "refused")])
def test_the_gate_sends_nothing_that_nobody_approved(harness, budget, status):
    ended = harness.run(FORTY, approve=False, budget=budget)
    assert (ended.run.status, asked(harness)) == (status, [])


def test_a_cheap_run_is_approved_up_to_the_automatic_limit(harness):
    ended = harness.run('result = agent("hi")', approve=False, budget=3)
    assert (ended.run.status, ended.run.allowance) == ("completed", Decimal("0.9999"))


def test_a_held_run_can_be_approved_or_refused_but_not_slipped_through(harness):
    first, second = (harness.run(FORTY, approve=False).run.id for _ in range(2))
    assert harness.client.cancel(first).status == "cancelled"
    assert harness.resume(harness.wait(first), retry_failed=True).run.status == "held"
    assert harness.client.refuse(first).status == "refused"
    with pytest.raises(StateError):
        harness.client.approve(first)
    assert asked(harness) == []
    assert harness.wait(harness.client.approve(second).id).run.status == "completed"


def test_a_repeated_submit_gives_one_run_and_a_watcher_can_return(harness):
    order = harness.order(FORTY)
    ids = {
        harness.client.submit(order, approve=True, idempotency_key=f"k{harness.replicate}").id
        for _ in range(2)
    }
    [run_id] = ids
    seen = next(iter(harness.client.watch(run_id))).sequence
    rest = [event.sequence for event in harness.client.watch(run_id, after=seen)]
    assert [seen, *rest] == list(range(1, len(rest) + 2)) and len(rest) > 80


def test_a_replay_fails_on_a_question_that_the_ledger_lacks(harness):
    ended = harness.run('result = agent("new")', replay=True)
    assert (ended.run.status, asked(harness)) == ("failed", [])
