"""What an operator sets for tool workers: roles, and the most calls in a run."""

import pytest

from planlang_client.sdk import Client, Order, Work
from tests.interpreter.test_tools import edit, scripted
from tests.support.cli import priced_config

SETTINGS = """
[roles.writer]
prompt = "You keep the manual."
tools = ["read", "edit"]
editable = ["*.md"]
[limits]
max_steps = {}
"""
PLAN = 'result = agent("Go.", role="writer", tools=["edit"], schema={"type": "array"})'


@pytest.mark.slow
def test_a_configured_role_works_and_a_run_pauses_at_its_steps(tmp_path, endpoint):
    def client(max_steps):
        (tmp_path / "planlang.toml").write_text(priced_config(endpoint.url) + SETTINGS.format(max_steps))
        return Client(config=tmp_path / "planlang.toml", home=tmp_path / "home")

    endpoint.answer = scripted([edit("a.md", "old", "new")], [edit("a.py", "old", "new")])
    with client(2) as first:
        work_id = first.put_work(Work({"a.md": "old\n", "a.py": "old\n"}))
        too_much = first.check(Order(plan=PLAN.replace('"edit"', '"grep"'), work_id=work_id))
        run = first.wait(first.submit(Order(plan=PLAN, work_id=work_id, budget=9), approve=True).id)
    assert [found.code for found in too_much.diagnostics] == ["forbidden-tool"]
    assert (run.status, run.stop_reason, len(endpoint.requests)) == ("paused", "max_steps", 2)

    with client(3) as second:
        assert second.wait(second.resume(run.id).id).status == "completed"
        edited, refused = second.get_result(run.id).value
    assert edited == "Edited a.md." and "may not edit" in refused
    assert len(endpoint.requests) == 3 and endpoint.requests[0].text.startswith("You keep the manual.")
