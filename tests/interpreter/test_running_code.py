"""The words that run code, and the permission that they need."""

import pytest

from planlang_client.sdk import InputError
from planlang_interpreter.exec.confinement import missing_protections
from tests.interpreter.test_tools import FILES, edit, scripted
from tests.support import model

needs_confinement = pytest.mark.skipif(bool(missing_protections()), reason="this machine can't confine code")
FINDING = (
    '{"file": "src/shop.py", "line": 2, "claim": "Wrong.", "failing_call": "total([1, 2])", "expected": "4"}'
)


@pytest.mark.parametrize("call", ["run_tests()", 'agent("Go.", role="tester", tools=["run"])'])
def test_running_code_is_off_by_default(harness, call):
    run = harness.run(f"result = {call}", files=FILES).run
    assert run.status == "refused" and "--allow-exec" in run.quote.diagnostics[0].message


def test_a_test_command_needs_the_permission(harness):
    with pytest.raises(InputError, match="--allow-exec"):
        harness.start("result = 1", files=FILES, test_command="true")


@needs_confinement
def test_skeptics_are_shown_what_the_failing_call_gave(harness):
    plan = f"f = {FINDING}\ncheck([f])\ncheck([f], with_evidence=False)\nresult = evidence(f)"
    ended = harness.run(plan, files=FILES, allow_exec=True)
    assert (ended.value["status"], ended.value["got"]) == ("differs", "3")
    assert [ended.value["text"] in request.text for request in harness.requests("check")] == [True, False]
    assert harness.run(f"result = evidence({FINDING})", files=FILES).value["status"] == "not run"


@needs_confinement
def test_a_resumed_worker_sees_the_same_output_of_a_command(harness):
    harness.endpoint.answer = scripted([("run", {"command": "od -An -N8 -tu4 /dev/urandom"})], [("ls", {})])
    plan = 'result = agent("Go.", role="tester", tools=["run", "ls"])'
    paused = harness.run(plan, files=FILES, allow_exec=True, allow=0.4)
    assert paused.run.status == "paused"
    assert "Exit code 0." in harness.resume(paused, allow=5).value
    assert len(harness.requests()) == 3


@needs_confinement
def test_tests_run_on_the_edited_copy(harness):
    harness.endpoint.answer = scripted([edit("verdict.txt", "<failure/>", "")])
    files = {"verdict.txt": '<testsuite><testcase name="t"><failure/></testcase></testsuite>'}
    plan = (
        'a = run_tests()\nagent("Go.", role="editor", tools=["edit"])\nresult = a + run_tests(["t", "gone"])'
    )
    ended = harness.run(plan, files=files, allow_exec=True, test_command="cp verdict.txt {junit}")
    assert [(test["id"], test["passed"]) for test in ended.value] == [
        ("t", False),
        ("gone", False),
        ("t", True),
    ]


@needs_confinement
def test_a_command_without_a_report_fails_before_anything_is_paid(harness):
    harness.endpoint.answer = model.answer
    plan = 'result = agent("Why?", data=run_tests())'
    run = harness.run(plan, files=FILES, allow_exec=True, test_command="no-such-runner").run
    assert run.status == "failed" and "no-such-runner" in run.message and not harness.requests()
    assert "on your PATH" in run.message
