"""The guides that need `planlang serve`, which the test starts on a port of its own."""

import json
import re

import pytest

from tests.support.manual import follow
from tests.support.programs import program

pytestmark = pytest.mark.slow


def first(field):
    return lambda ran: re.search(rf'"{field}": "(.+)"', "".join(each.output for each in ran))[1]


def test_a_planner_cannot_approve_what_an_operator_can(reader):
    with reader.serving("--listen", "127.0.0.1:0") as address:
        *_, refused = follow("guides/serve.md", reader, **{"127.0.0.1:7070": address})
    assert "can't approve" in refused.output


def test_grpcurl_does_a_whole_job_by_reflection(simulated, endpoint):
    program("grpcurl")
    endpoint.answer = lambda request: "A greeting." if "Hello" in request.last else "A farewell."
    with simulated.serving("--listen", "127.0.0.1:0") as address:
        places = {"127.0.0.1:7070": address, "WORK_ID": first("work_id"), "RUN_ID": first("id")}
        ran = follow("guides/grpc.md", simulated, **places)

    said = "".join(each.output for each in ran)
    assert "rpc Submit" in said
    statuses = re.findall(r'"status": "RUN_STATUS_(\w+)"', said)
    assert "HELD" in statuses
    assert statuses[-1] == "COMPLETED"
    record = json.loads(json.loads(ran[-1].output)["json_chunk"])
    assert record["result"] == {"hello.txt": "A greeting.", "bye.txt": "A farewell."}
    assert len(endpoint.requests) == 2
