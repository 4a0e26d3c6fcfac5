"""Workers with tools: what they may do, what they see, and each way that they stop."""

import subprocess

import pytest

from planlang.roles import HISTORY_BYTES
from planlang.work import Folder, Original
from planlang_client.sdk import Order, Work
from planlang_interpreter.words.scratch import copy
from tests.support import model
from tests.support.cli import write_files
from tests.support.endpoint import tool_calls

FILES = {
    "src/shop.py": "def total(prices):\n    return sum(prices)\n",
    "src/keys.py": 'TOKEN = "ghp_' + "a1B2" * 9 + '"\n',
    "tests/test_shop.py": "def test_total():\n    assert 1 == 2\n",
}
EDITOR = 'role="editor", tools=["read", "edit"]'


def scripted(*turns):
    """Makes these calls, a list for each turn, then answers with all that the tools gave."""

    def answer(request):
        turn = sum(message["role"] == "assistant" for message in request.body["messages"])
        return tool_calls(*turns[turn]) if turn < len(turns) else request.tool_results

    return answer


def outputs(harness, *calls, options='tools=["ls", "read", "grep"]', **order):
    harness.endpoint.answer = scripted(calls)
    plan = f'result = agent("Look.", schema={{"type": "array"}}, {options})'
    ended = harness.run(plan, files=FILES, **order)
    assert ended.run.status == "completed", (ended.run.message, ended.result.failures)
    return ended.value


def edit(path, old, new):
    return "edit", {"path": path, "old": old, "new": new}


def test_the_reading_tools(harness):
    top, folder, part, found, missing, secret = outputs(
        harness,
        ("ls", {}),
        ("ls", {"path": "./src/"}),
        ("read", {"path": "src/shop.py", "start": 2}),
        ("grep", {"pattern": r"def \w*total"}),
        ("read", {"path": "src/nope.py"}),
        ("read", {"path": "src/keys.py"}),
    )
    assert top == "src/ (2 files)\ntests/ (1 file)"
    assert folder == "src/keys.py (1 line)\nsrc/shop.py (2 lines)"
    assert part == "=== src/shop.py (2 lines) ===\n2|     return sum(prices)"
    assert found == "src/shop.py:1| def total(prices):\ntests/test_shop.py:1| def test_total():"
    assert "no file 'src/nope.py'" in missing
    assert "TOKEN" in secret and "a1B2" not in secret
    assert harness.requests()[0].tools == ["ls", "read", "grep"]


def test_invalid_calls_are_explained_to_the_worker(harness):
    said = outputs(
        harness,
        ("read", {"path": "../outside.txt"}),
        ("read", {"path": "/outside.txt"}),
        ("read", {"path": "src/../../outside.txt"}),
        ("read", {"file": "src/shop.py"}),
        ("grep", {"pattern": "("}),
        edit("src/shop.py", "sum", "max"),
        {"id": "x", "type": "function", "function": {"name": "ls", "arguments": "{not json"}},
    )
    assert all(output.startswith("Invalid call") for output in said)
    assert all("outside the work" in output for output in said[:3])
    assert "you have no tool 'edit'" in said[5]


@pytest.mark.slow
def test_output_is_bounded_and_says_how_to_go_on(harness):
    harness.endpoint.answer = scripted([("read", {"path": "big.txt"}), ("grep", {"pattern": "(x+)+y"})])
    plan = 'result = agent("Look.", schema={"type": "array"}, tools=["read", "grep"])'
    shown, searched = harness.run(plan, files={"big.txt": ("x" * 60 + "\n") * 5000}).value
    assert len(shown) <= 20_000 and "Read on with start=" in shown
    assert "took too long" in searched


def test_a_role_is_enforced_when_the_checker_cannot_tell(harness):
    harness.endpoint.answer = lambda request: "edit"
    ended = harness.run('t = agent("Which?") or "ls"\nresult = agent("Go.", tools=[t])', files=FILES)
    assert "may not use the tool" in ended.run.message + str(ended.run.quote.diagnostics)
    assert not any(request.tools for request in harness.requests())


def test_a_test_fixer_edits_test_files_only(harness):
    refused, done = outputs(
        harness,
        edit("tests/../src/shop.py", "sum", "max"),
        edit("tests/test_shop.py", "1 == 2", "1 == 1"),
        options='role="test_fixer", tools=["edit"]',
    )
    assert "you may not edit 'src/shop.py'" in refused and done == "Edited tests/test_shop.py."


def test_a_worker_that_uses_up_its_calls_stops_alone_and_leaves_no_edit(harness):
    def answer(request):
        if not request.tools:
            return "fine"
        return tool_calls(edit(f"new{len(request.tool_results)}.py", "", "x = 1\n"))

    harness.endpoint.answer = answer
    plan = f'result = [agent("Go.", {EDITOR}, max_calls=4), agent("Other."), scratch_diff()]'
    ended = harness.run(plan, files=FILES)
    assert (ended.run.status, ended.value, ended.run.usage.calls) == ("partial", [None, "fine", ""], 5)
    assert [failure["reason"] for failure in ended.result.failures] == ["max_steps"]
    assert "last reply" in harness.requests()[3].last
    assert ended.run.quote.cost.total.calls.max == 5
    worker = harness.client.list_workers(ended.run.id)[0]
    assert (worker.role, worker.calls, worker.tool_uses) == ("editor", 4, {"edit": 3})


def test_three_turns_in_a_row_of_invalid_calls_end_a_worker(harness):
    bad, good = [("rm", {})], [("ls", {})]
    harness.endpoint.answer = scripted(bad, bad, good, bad, bad, bad, good)
    ended = harness.run('result = agent("Go.", tools=["ls"])', files=FILES)
    assert [failure["reason"] for failure in ended.result.failures] == ["invalid_output"]
    assert len(harness.requests()) == 6


def test_an_invalid_answer_gets_one_repair(harness):
    harness.endpoint.answer = lambda request: 7 if model.is_repair(request) else "seven"
    plan = 'result = [agent("Go.", tools=["ls"], schema={"type": "integer"}, max_calls=n) for n in (1, 2)]'
    assert harness.run(plan, files=FILES).value == [None, 7]


def test_calls_written_as_text_are_taken(harness):
    written = 'Let me look.\n<tool_call>\n{"name": "ls", "arguments": {"path": "tests"}}\n</tool_call>'
    harness.endpoint.answer = lambda request: request.tool_results[0] if request.tool_results else written
    assert (
        harness.run('result = agent("Go.", tools=["ls"])', files=FILES).value
        == "tests/test_shop.py (2 lines)"
    )


def test_a_long_conversation_is_compacted(harness):
    def answer(request):
        if not request.tools:
            return "I have read it many times."
        return "done" if "many times" in request.text else tool_calls(*[("read", {"path": "big.txt"})] * 3)

    harness.endpoint.answer = answer
    ended = harness.run('result = agent("Go.", tools=["read"])', files={"big.txt": "some line\n" * 9000})
    assert ended.value == "done"
    assert [bool(request.tools) for request in harness.requests()] == [True] * 4 + [False, True]
    assert max(len(request.text) for request in harness.requests()) < HISTORY_BYTES + 2000


def test_parallel_edits_merge_and_a_clash_fails_one_worker(harness):
    edits = {"A": ("total", "whole"), "B": ("sum(", "max("), "C": ("sum(", "min(")}

    def answer(request):
        task = request.body["messages"][1]["content"]
        return "done" if request.tool_results else tool_calls(edit("src/shop.py", *edits[task]))

    harness.endpoint.answer = answer
    plan = f'result = parallel([lambda t=t: agent(t, {EDITOR}) for t in ["A", "B", "C"]])'
    ended = harness.run(plan, files=FILES)
    assert ended.value[0] == "done" and ended.value.count(None) == 1
    assert "another worker changed" in ended.result.failures[0]["message"]
    winner = b"max" if ended.value[1] else b"min"
    assert b"+def whole(prices):\n+    return " + winner in ended.result.patch


def test_an_edit_is_applied_once_across_pauses(harness):
    harness.endpoint.answer = scripted(
        [edit("src/shop.py", "def ", "# note\ndef ")], [("read", {"path": "src/shop.py"})]
    )
    plan = f'for t in ["A", "B"]:\n    agent(t, {EDITOR})\nresult = scratch_diff()'
    ended = harness.run(plan, files=FILES, allow=0.2)
    for calls in range(2, 7):
        assert ended.run.status == "paused"
        ended = harness.resume(ended, allow=f"{calls * 0.2:.1f}")
    assert ended.value.count("+# note") == 2 and len(harness.requests()) == 6


@pytest.mark.parametrize(
    ("path", "saved", "original"),
    [
        ("plain.py", b"a\nold\nz", None),
        ("with space.py", b"a\r\nold\r\nz\r\n", Original(crlf=True)),
        ("caf\u00e9.py", b"\xef\xbb\xbfold\nz\n", Original("utf-8-sig")),
        ("legacy.py", b"\xe9\nold\nz\n", Original("cp1252")),
        ("mixed.py", b"a\r\nold\nz\r\n", Original(data=b"a\r\nold\nz\r\n")),
    ],
)
@pytest.mark.slow_after(2)
def test_git_applies_the_patch_to_the_file_as_it_is_saved(harness, tmp_path, path, saved, original):
    text = saved.decode((original or Original()).encoding).replace("\r\n", "\n")
    work = Work({path: text}, originals={path: original} if original else {})
    harness.endpoint.answer = scripted([edit(path, "old", "new"), edit("sub/made.py", "", "x = 1\n")])
    order = Order(
        plan=f'result = agent("Go.", {EDITOR})',
        work_id=harness.client.put_work(work),
        replicate=harness.replicate,
    )
    patch = harness.wait(harness.client.submit(order, approve=True).id).result.patch
    subprocess.run(["git", "apply"], input=patch, cwd=write_files(tmp_path, {path: saved}), check=True)
    assert (tmp_path / path).read_bytes() == saved.replace(b"old", b"new")
    assert (tmp_path / "sub/made.py").read_text() == "x = 1\n"


def test_no_argument_of_a_tool_brings_the_run_down(harness):
    said = outputs(
        harness,
        ("grep", {"pattern": "(?a)(?u)x"}),
        edit("tests/\ud800.py", "", "x"),
        edit(f"tests/{'é' * 128}.py", "", "x"),
        ("read", {"path": "\ud800"}),
        options='role="editor", tools=["read", "grep", "edit"]',
    )
    assert all(output.startswith("Invalid call") for output in said)


def test_a_file_is_redacted_once_for_each_of_its_texts(monkeypatch):
    redacted = []
    monkeypatch.setattr(copy, "redact", lambda text: redacted.append(text) or text)
    first = copy.Snapshot(Folder({"a": "one\n", "b": "two\n"}), (), {})
    second = first.with_texts({"b": "three\n"})
    shown = [snapshot.redacted_lines(path)[0] for snapshot in (first, second, first) for path in "ab"]
    assert shown == ["one", "two", "one", "three", "one", "two"]
    assert redacted == ["one\n", "two\n", "three\n"]
