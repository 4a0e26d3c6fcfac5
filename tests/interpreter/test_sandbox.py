import asyncio
import contextlib
import itertools
import os
import time

import pytest

from planlang_interpreter.sandbox.process import open_sandbox
from planlang_interpreter.workers.time_limit import TimeLimit, TooSlow


def test_refused_syntax_never_runs(harness):
    ended = harness.run('agent("hi")\nresult = ().__class__')
    assert (ended.run.status, harness.requests()) == ("refused", [])
    assert ended.run.quote.diagnostics[0].line == 2


@pytest.mark.parametrize(
    ("expression", "reason", "cause"),
    [
        ('["x" * 1000000 + str(n) for n in range(1000)]', "resource_limit", "300 MB of memory"),
        ('parallel([lambda: "x" * 1000000 * 1000000])', "resource_limit", "300 MB of memory"),
        ("sum(range(1000000 * 1000000))", "resource_limit", "processor time"),
        ("(lambda f: f(f))(lambda f: parallel([lambda: f(f)]))", "resource_limit", "nested"),
        ("(lambda f: f(f))(lambda f: f(f))", "plan_error", "recursion"),
    ],
)
@pytest.mark.slow_after(1)
def test_a_runaway_is_stopped_with_its_reason_and_the_service_carries_on(harness, expression, reason, cause):
    # The rehearsal's stand-in never says "go", so this reaches the real run.
    harness.endpoint.answer = lambda request: "go"
    ended = harness.run(f'result = {expression} if agent("shall I?") == "go" else 0')
    assert (ended.run.status, ended.run.stop_reason) == ("failed", reason)
    assert cause in ended.run.message
    assert [answer["value"] for answer in ended.result.answers] == ["go"]
    assert harness.run("result = 1").value == 1


def test_a_runaway_that_the_rehearsal_meets_costs_nothing(harness):
    ended = harness.run('agent("hi")\nresult = "x" * 1000000 * 1000000')
    assert (ended.run.status, ended.run.stop_reason, harness.requests()) == ("refused", "resource_limit", [])


@pytest.mark.slow
def test_more_thunks_than_run_at_once_all_run_in_order(harness):
    plan = 'result = parallel([lambda n=n: [n, agent("same")] for n in range(1100)])'
    # The default limit on workers is twice the files.
    ended = harness.run(plan, files={f"{n}.txt": "x" for n in range(550)})
    assert [n for n, _ in ended.value] == list(range(1100))


@pytest.mark.slow
def test_logs_are_capped(harness):
    ended = harness.run("for n in range(10500):\n    log(n)\nresult = 1")
    logs = [event.log for event in harness.client.watch(ended.run.id) if event.log]
    assert len(logs) == 10_001 and "dropped" in logs[-1]


@pytest.mark.parametrize(
    "schema",
    [
        pytest.param('{"type": "string", "pattern": "^(a+)+$"}', marks=pytest.mark.slow),
        pytest.param(
            '{"$ref": "#/$defs/0", "$defs": {"60": False, **{'
            'f"{n}": {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(60)}}}',
            marks=pytest.mark.slow,
        ),
        '{"$ref": "#/enum/0", "enum": [{"pattern": 5}]}',
    ],
    ids=["pattern", "doubling references", "reference to no schema"],
)
def test_a_schema_cannot_hang_or_break_the_service(harness, schema):
    harness.endpoint.answer = lambda request: '"' + "a" * 60 + '!"'
    ended = harness.run(
        f'result = parallel([lambda n=n: agent(f"{{n}}", schema={schema}) for n in range(5)])'
    )
    assert (ended.run.status, ended.value) == ("partial", [None] * 5), ended.run.message
    assert {failure["reason"] for failure in ended.result.failures} == {"invalid_output"}


def test_a_sandbox_that_has_ended_is_left_for_asyncio_to_reap(monkeypatch, caplog):
    waitpid = os.waitpid

    def late_waitpid(pid, options):
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        time.sleep(0.3)
        return waitpid(pid, options)

    async def close_once_ended():
        async with open_sandbox({}, program="no_such_program") as sandbox:
            os.waitid(os.P_PID, sandbox._process.pid, os.WEXITED | os.WNOWAIT)
        return sandbox._process.returncode

    monkeypatch.setattr(os, "waitpid", late_waitpid)
    assert (asyncio.run(close_once_ended()), caplog.messages) == (1, [])


def test_a_time_limit_whose_exception_is_lost_strikes_again():
    with pytest.raises(TooSlow), TimeLimit(0.001):
        with contextlib.suppress(TooSlow):
            sum(1 for _ in itertools.count())
        sum(1 for _ in range(10**9))
