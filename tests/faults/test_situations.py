"""Situations that have cost users of such tools money or work, end to end against shared services."""

import json
import os
import re
import signal
import threading
import time
from decimal import Decimal

import pytest

from planlang_client.cli import main
from tests.faults.processes import wait_until
from tests.support import model
from tests.support.cli import Cli, Outcome, write_files
from tests.support.endpoint import error

INTEGER = ', schema={"type": "integer"}'


@pytest.fixture
def cli(tmp_path, served, monkeypatch, capsys):
    """Runs a command in this process, which saves starting Python."""

    def run(*arguments):
        return Outcome(main([*map(str, arguments), "--server", served[2]]), *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    for name, value in {**Cli(tmp_path).env, "GRPC_VERBOSITY": "NONE"}.items():
        monkeypatch.setenv(name, value)
    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def release():
    event = threading.Event()
    yield event
    event.set()


def fan_out(count, options=""):
    return f'result = parallel([lambda n=n: agent(f"question {{n}}"{options}) for n in range({count})])'


def asked(harness):
    return [model.question_of(request)[0] for request in harness.requests()]


@pytest.mark.parametrize("retry_failed", [False, True])
@pytest.mark.slow_after(1)
def test_a_branch_on_the_budget_is_the_same_after_a_resume(harness, retry_failed):
    plan = fan_out(4) + '\nresult = [budget(), agent("rich" if budget() > 9.3 else "poor")]'
    paused = harness.run(plan, budget=10, allow=Decimal("0.6"))
    ended = harness.resume(paused, allow=500, retry_failed=retry_failed)
    assert (paused.run.status, ended.value[0], asked(harness)[4:]) == ("paused", 9.2, ["poor"])


def test_the_budget_counts_a_repair_that_led_to_an_answer_and_no_failed_attempt(harness):
    replies = {"repaired": ["junk", "1"], "retried": ["junk", "junk", "1"], "refused": [error(400), "1"]}
    harness.endpoint.answer = lambda request: replies[model.question_of(request)[0]].pop(0)
    plan = f"result = parallel([lambda q=q: [agent(q{INTEGER}), budget()] for q in {list(replies)}])"
    ended = harness.resume(harness.run(plan, budget=10), retry_failed=True)
    assert ended.value == [[1, 9.6], [1, 9.8], [1, 9.8]]
    assert (harness.run(plan, budget=10).value, len(asked(harness))) == (ended.value, 7)


@pytest.mark.parametrize(
    ("lead", "reply", "sent"),
    [(False, "1", ["agent"] * 2), (False, "junk", ["agent"] * 2), (True, "1", ["lead", "agent"])],
)
def test_an_allowance_for_two_calls_sends_two(harness, lead, reply, sent):
    plan = fan_out(16, INTEGER)
    harness.endpoint.answer = lambda request: plan if model.kind_of(request) == "lead" else reply
    paused = harness.run("" if lead else plan, job="Count.", allow=Decimal("0.5"))
    assert (paused.run.stop_reason, paused.run.usage.spent) == ("max_cost", Decimal("0.4"))
    assert [model.kind_of(request) for request in harness.requests()] == sent


def test_a_repair_needs_room_in_the_allowance_too(harness):
    harness.endpoint.answer = lambda request: "1" if model.is_repair(request) else "junk"
    paused = harness.run(fan_out(2, INTEGER), allow=Decimal("0.6"))
    assert (paused.run.stop_reason, len(asked(harness))) == ("max_cost", 3)
    assert (harness.resume(paused, allow=1).value, len(asked(harness))) == ([1, 1], 4)


def test_a_call_above_the_whole_allowance_is_said_at_once(harness):
    paused = harness.run(fan_out(1), allow=Decimal("0.1"))
    assert (paused.run.status, asked(harness)) == ("paused", [])
    assert "may cost up to 0.2" in paused.run.message


@pytest.mark.parametrize("failures", [0, 1])
@pytest.mark.slow_after(1)
def test_retry_failed_does_not_pay_again_for_a_plan_that_was_written(harness, release, failures):
    if failures:
        harness.endpoint.answer = lambda _: error(400)
        failed = harness.run(job="Ask.").run
    harness.endpoint.answer = lambda r: (
        release.wait(30) and (fan_out(1) if model.kind_of(r) == "lead" else "ok")
    )
    run_id = harness.client.resume(failed.id, retry_failed=True).id if failures else harness.start(job="Ask.")
    harness.endpoint.wait_for_requests(1 + failures)
    harness.client.cancel(run_id)
    release.set()
    wait_until(lambda: harness.client.get_run(run_id).usage.spent)
    ended = harness.resume(harness.wait(run_id), retry_failed=True)
    assert (ended.value, len(harness.requests("lead"))) == (["ok"], 1 + failures)


def test_what_was_approved_runs_whatever_is_edited_afterwards(harness, cli, tmp_path):
    harness.endpoint.answer = lambda request: request.last
    write_files(tmp_path, {"p.plan": 'result = agent("then: " + read("a.py"))', "src/a.py": "old"})
    held = cli("run", "p.plan", "--work", "src", "--budget", 0.2, "--json").record
    write_files(tmp_path, {"p.plan": 'result = agent("now: " + read("a.py"))', "src/a.py": "new"})
    ended = harness.wait(harness.client.approve(held["run_id"]).id)
    assert (held["status"], ended.value) == ("held", "then: old")


@pytest.mark.slow
def test_2000_findings_all_reach_the_result_through_a_small_context(harness):
    found = '[{"file": "a.py", "line": n + 1, "claim": f"claim {n} " + "x" * 200} for n in range(2000)]'
    ended = harness.run(f'result = report({found}, model="small")', files={"a.py": "x = 1\n" * 2000})
    assert sorted(bug["line"] for bug in ended.value["bugs"]) == list(range(1, 2001))
    assert ended.run.status == "completed", ended.result.failures
    assert max(len(request.text) for request in harness.requests()) < 4000 * 2.5


@pytest.mark.slow
def test_a_20_mb_result_crosses_a_slow_pipe_whole(harness, served, tmp_path):
    cli = Cli(tmp_path, server=served[2])
    run_id = harness.run('result = [str(n) + "x" * 100000 for n in range(200)]').run.id
    command, parts = cli.start("result", run_id, "--json"), []
    while part := os.read(command.stdout.fileno(), 65536):
        parts.append(part)
        time.sleep(0.001)
    assert cli.finish(command).code == 0
    assert json.loads(b"".join(parts))["result"] == [str(n) + "x" * 100000 for n in range(200)]


def test_show_tells_why_a_run_looks_stuck(harness, cli, release):
    throttle = threading.Event()

    def answer(request):
        if request.last == "question 0" and throttle.wait(30) and not release.is_set():
            return error(429, headers={"Retry-After": "1"})
        return release.wait(30) and "ok"

    harness.endpoint.answer = answer
    run_id = harness.start(fan_out(30), allow=5)
    harness.endpoint.wait_for_requests(2)
    throttle.set()
    wait_until(lambda: harness.client.get_run(run_id).activity.throttled)
    shown = re.search(
        r"(\d+) queued, (\d+) running, (\d+) throttled; the oldest is \S+", cli("show", run_id).out
    )
    queued, running, throttled = map(int, shown.groups())
    assert queued + running + throttled == 30 and running and throttled
    assert harness.client.get_run(run_id).activity.oldest_call_seconds > 0
    release.set()
    harness.wait(run_id)
    assert "paused (max_cost)" in cli("show", run_id).out


def test_terminal_escapes_stay_text_wherever_they_come_from(harness, cli):
    escapes = "\x1b]0;title\x07\x1b[2J\x9b31m\x08"
    harness.endpoint.answer = lambda request: escapes if request.last == "say" else error(400, escapes)
    plan = 'said = agent("say") or "nothing"\nphase(said)\nlog(said)\nresult = {said: [said, agent(said)]}'
    ended = harness.run(plan, job=escapes)
    assert ended.run.status == "partial", ended.run.message
    run_id, thread = ended.run.id, ended.result.failures[0]["worker"]
    looks = [("watch", run_id), ("show", run_id), ("show", run_id, "--thread", thread), ("runs",)]
    for look in looks:
        shown = cli(*look)
        assert "title" in shown.out + shown.err
        assert not set(shown.out + shown.err) & set("\x1b\x07\x9b\x08")


def test_a_pause_at_the_spending_cap_does_not_suggest_a_higher_allowance(harness, cli, tmp_path):
    write_files(tmp_path, {"p.plan": fan_out(3, ', model="dear", sample=1')})
    paused = cli("run", "p.plan", "--budget", 90000, "--yes")
    assert (paused.code, len(asked(harness)), "--allow" in paused.err) == (4, 2, False)
    assert re.search(r"To go on, raise limits.max_spend .*: planlang resume \w+ --server \S+\n\Z", paused.err)
