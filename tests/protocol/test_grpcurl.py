import json
import re

from tests.support import manual
from tests.support.cli import Cli
from tests.support.programs import program


def first(field):
    return lambda outcomes: re.search(rf'"{field}": "(.+)"', "".join(said.out for said in outcomes))[1]


def test_the_walk_through_does_a_whole_job_by_reflection(tmp_path, server):
    program("grpcurl")
    server.workers.answer = lambda request: "A greeting." if "Hello" in request.last else "A farewell."
    shell = Cli(tmp_path, env={"PLANLANG_HOME": str(server.home)})
    places = {"127.0.0.1:7070": server.address, "WORK_ID": first("work_id"), "RUN_ID": first("id")}

    outcomes = manual.follow("protocol.md", shell, **places)

    said = "".join(outcome.out for outcome in outcomes)
    assert "rpc Submit" in said
    assert '"code": "undefined-name"' in said
    statuses = re.findall(r'"status": "RUN_STATUS_(\w+)"', said)
    assert "HELD" in statuses
    assert statuses[-1] == "COMPLETED"
    record = json.loads(json.loads(outcomes[-1].out)["json_chunk"])
    assert record["result"] == {"hello.txt": "A greeting.", "bye.txt": "A farewell."}
    assert len(server.workers.requests) == 2
