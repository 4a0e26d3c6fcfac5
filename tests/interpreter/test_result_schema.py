"""The published schema describes real results, and leaves out none of their keys."""

import json
from importlib.resources import files

import jsonschema
import pytest

from planlang_client.sdk import Client
from planlang_proto.v1.interpreter_pb2 import GetResultRequest
from tests.support import model
from tests.support.endpoint import error

SCHEMA = json.loads(files("planlang_proto").joinpath("v1/result.schema.json").read_text())
FINDING = {"file": "a.py", "line": 1, "function": "f", "claim": "wrong", "confidence": 1}
AUDIT = """
found = scan(["a.py"], max_findings=1) + scan(["b.py"])
loop = fix_loop(lambda ids: [{"id": "t", "passed": False, "message": ""}], lambda _: {}, lambda _: None)
result = [vote(found, []), parallel([lambda: int(agent("Say a word.") or "1")])]
"""
ROWS = 'result = ask_each([row["text"] for row in rows], "Is it so?", schema={"type": "boolean"}, batch=1)'


def closed(schema):
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(part) for key, part in schema.items()}
    return inner | ({"additionalProperties": False} if "properties" in schema else {})


def checked(client: Client, run_id):
    parts = client._stub.GetResult(GetResultRequest(run_id=run_id))
    result = json.loads("".join(part.json_chunk for part in parts))
    jsonschema.validate(result, closed(SCHEMA))
    return result


def test_an_audit_with_every_kind_of_gap(harness):
    def answer(request):
        if "broken" in request.text:
            return error(400)
        return {"findings": [FINDING, FINDING]} if model.kind_of(request) == "scan" else "word"

    harness.endpoint.answer = answer
    ended = harness.run(AUDIT, files={"a.py": "a = 1\n", "b.py": "broken\n", "c.py": "c = 1\n"})
    result = checked(harness.client, ended.run.id)
    assert all(result[key] for key in ("unverified", "overflow", "tests")) and result["coverage"]["unread"]
    assert {failure["worker"] is None for failure in result["failures"]} == {True, False}
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(result | {"coverage": result["coverage"] | {"failed": ["b.py"]}}, SCHEMA)


def test_a_table_that_pauses_and_one_with_remembered_rows(harness):
    rows = [{"text": f"schema row {n}"} for n in range(3)]
    paused = harness.run('agent("First")\n' + ROWS, rows=rows, approve=False, allow="0.2")
    assert len(checked(harness.client, paused.run.id)["answers"]) == 1
    harness.resume(paused, allow=9)
    again = harness.run(ROWS.replace("batch=1", "batch=3"), rows=rows)
    sources = checked(harness.client, again.run.id)["coverage"]["sources"]
    assert {source["run_id"] for source in sources} == {paused.run.id}
