"""`describe_requests`: an endpoint that simulates a model gets each request as data, and no other does."""

import pytest

from planlang_client.sdk import Client, Order
from planlang_kernel.config.load import load_config
from planlang_kernel.config.values import ConfigError

CONFIG = """
unit = "credits"
[endpoints.default]
base_url = "{url}"
[endpoints.simulated]
base_url = "{url}"
describe_requests = true
[models.worker]
name = "same"
price_per_call = 0.2
[models.judge]
endpoint = "simulated"
"""
PLAN = """
result = [agent(text, model=model) for text, model in [("a", "worker"), ("b", "judge")]]
result += [agent(text, model=model) for text, model in [("a", "judge"), ("b", "worker")]]
"""


def test_only_an_endpoint_that_asks_is_told_and_the_ledger_knows_no_difference(tmp_path, endpoint):
    (tmp_path / "planlang.toml").write_text(CONFIG.format(url=endpoint.url))
    with Client(config=tmp_path / "planlang.toml", home=tmp_path / "home") as client:
        run = client.wait(client.submit(Order(plan=PLAN), approve=True).id)
    assert (run.status, run.usage.agents) == ("completed", 4)
    plain, described = endpoint.requests
    assert described.body.keys() ^ plain.body.keys() == {"planlang_request"}
    asked = {"kind": "answer", "word": "agent", "turn": 1, "task": ["b", ""], "schema": None}
    assert vars(described.asked) == asked
    stored = [path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert stored and not any(described.body["planlang_request"].encode() in data for data in stored)


def test_a_repair_of_a_batch_names_only_the_items_that_lack_an_answer(harness):
    harness.endpoint.answer = lambda request: {"answers": [{"id": request.asked.items[0][0], "answer": 1}]}
    assert harness.run('result = ask_each(["é", {"k": 2}], "Q?", schema={"type": "integer"})').value == [1, 1]
    first, repair = (request.asked for request in harness.requests())
    assert (first.items, repair.items) == ([[1, "é"], [2, {"k": 2}]], [[2, {"k": 2}]])
    assert (repair.question, repair.item_schema, repair.turn) == ("Q?", {"type": "integer"}, 2)


def test_the_setting_is_true_or_false(tmp_path):
    path = tmp_path / "planlang.toml"
    path.write_text(CONFIG.format(url="http://localhost/v1").replace("true", '"no"'))
    with pytest.raises(ConfigError, match=r"endpoints\.simulated\.describe_requests must be true or false"):
        load_config(path, {})
