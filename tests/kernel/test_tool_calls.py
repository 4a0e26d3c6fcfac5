import json

import pytest

from planlang_kernel.questions import ledger_key, worst_case
from planlang_proto.v1 import kernel_pb2 as pb
from planlang_proto.v1.run_pb2 import ChatMessage, ToolCall, Worker
from planlang_proto.v1.settings_pb2 import Model
from tests.kernel.driver import question, refusal
from tests.support.endpoint import tool_calls

TOOLS = json.dumps([{"type": "function", "function": {"name": "read", "parameters": {"type": "object"}}}])
SIGNATURE = {"google": {"thought_signature": "c2ln" * 80}}


def ask(stream, turn, asked):
    stream.send(pb.Command(ask=pb.Ask(id=turn, worker_id="w", turn=turn, question=asked)))
    return stream.wait(turn + 1).replies[turn].answer


def followed_by(asked, answer):
    said = ChatMessage(role="assistant", tool_calls=answer.tool_calls, echo_json=answer.echo_json)
    results = [ChatMessage(role="tool", tool_call_id=call.id, parts=["seen"]) for call in answer.tool_calls]
    return pb.Question(model="worker", tools_json=TOOLS, messages=[*asked.messages, said, *results])


def test_a_conversation_with_tools_is_sent_stored_and_recorded(start, endpoint):
    signed = {"id": "", "function": {"name": "read", "arguments": {"path": "é"}}, "extra_content": SIGNATURE}
    endpoint.answer = lambda request: tool_calls(("read", '{"path": '), signed, reasoning_content="hmm")
    kernel = start(endpoint='json_mode = "object"')
    stream, first = kernel.create(), question("q", tools_json=TOOLS, schema_json='{"type": "object"}')
    stream.send(pb.Command(worker=Worker(id="w")))
    answer = ask(stream, 0, first)
    second = followed_by(first, answer)
    again = ask(stream, 1, second)
    stream.finish()

    assert (answer.defect, [c.arguments for c in answer.tool_calls]) == ("", ['{"path":', '{"path": "é"}'])
    ids = [call.id for call in (*answer.tool_calls, *again.tool_calls)]
    assert ids[0] == "call_0" and all(ids) and len(set(ids)) == 4
    assert endpoint.requests[0].tools == ["read"] and "response_format" not in endpoint.requests[0].body
    said, *results = endpoint.requests[1].body["messages"][1:]
    broken, whole = said.pop("tool_calls")
    assert said == {"role": "assistant", "content": None, "reasoning_content": "hmm"}
    assert broken == {"id": "call_0", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    assert whole["extra_content"] == SIGNATURE
    assert results == [{"role": "tool", "content": "seen", "tool_call_id": id} for id in ids[:2]]

    turns = kernel.stub.LoadThread(pb.LoadThreadRequest(run_id=stream.id, worker_id="w")).turns
    assert turns[0].tool_calls == answer.tool_calls and turns[1].messages == second.messages

    recording = kernel.export()
    elsewhere = start(store="other.sqlite")
    damaged = recording.replace(b'{\\"calls\\": [[', b'{\\"calls\\": [[1, ')
    assert "tool calls that can't be read" in refusal(elsewhere.load, damaged).message
    elsewhere.load(recording)
    replayed = ask(elsewhere.create(replay=True), 0, first)
    assert (replayed.tool_calls, replayed.echo_json) == (answer.tool_calls, answer.echo_json)


def test_tool_calls_that_nobody_offered_are_no_answer(start, endpoint):
    endpoint.answer = lambda request: tool_calls(("read", {}))
    answer = start().create().ask(["q"]).wait(1).finish().replies[0].answer
    assert (answer.defect, list(answer.tool_calls)) == ("the answer is blank", [])


@pytest.mark.parametrize(
    "fields",
    [
        {"tool_call_id": "x" * 900},
        {"echo_json": "x" * 900},
        *({"tool_calls": [ToolCall(**{name: "x" * 900})]} for name in ("id", "name", "arguments")),
        {},
    ],
)
def test_every_part_of_tool_use_is_in_the_key_and_the_worst_case(fields):
    plain, model = pb.Question(messages=[ChatMessage()]), Model()
    other = pb.Question(messages=[ChatMessage(**fields)], tools_json="" if fields else "x" * 900)
    assert ledger_key(model, other, 0) != ledger_key(model, plain, 0)
    assert worst_case(model, other).prompt_bytes == 900
