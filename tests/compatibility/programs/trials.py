"""Tests plans as a user of `planlang_client.testing` would."""

from pathlib import Path

from plain import show

from planlang_client.sdk import ToolCall
from planlang_client.testing import Failure, PlanError, run_plan

LABELLING = 'result = ask_each(rows, "Is it about money?", schema={"type": "boolean"})'
READING = 'result = agent("When does it open?", tools=["read"])'


def read_and_answer(question):
    if question.turn == 1:
        return ToolCall(name="read", arguments='{"path": "hours.txt"}')
    return question.messages[-1].text


show(
    "by prompt", run_plan(Path("counting.plan"), {"to 0": "none", "Count": "some"}, args={"to": 2}, budget=5)
)
rows = [{"text": "I was charged twice."}, {"text": "Hello?"}]
show("by item", run_plan(LABELLING, lambda q: "charged" in q.item["text"] or Failure("no idea"), work=rows))
show("with a tool", run_plan(READING, read_and_answer, work=Path("shop"), config=Path("planlang.toml")))
for plan in ("result = missing", 'result = int(agent("How many?") or 0)'):
    try:
        run_plan(plan, {"How many": "several"})
    except PlanError as error:
        show(plan, error.reason)
