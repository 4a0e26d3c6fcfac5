"""Runs a plan under a configuration that uses every setting."""

import os
from pathlib import Path
from string import Template

import certifi
from plain import show

from planlang_client.sdk import Client, Order, read_folder

PLAN = """
agent("In hours.txt, change nine to ten.", role="writer", tools=["read", "edit"])
verse = {"type": "object", "properties": {"rhymes": {"type": "boolean"}}, "required": ["rhymes"]}
result = [agent("Write a verse.", model="poet", schema=verse), agent("Count to 1.", model="lead")]
"""

config = Path("every_setting.toml")
config.write_text(
    Template(config.read_text()).substitute(URL=os.environ["LLM_BASE_URL"], AUTHORITIES=certifi.where())
)
os.environ["OTHER_KEY"] = "not-a-secret"

with Client(config=config.absolute(), home=Path("empty").absolute()) as client:
    show("settings", client.describe().settings)
    order = Order(plan=PLAN, work_id=client.put_work(read_folder("shop")))
    run = client.wait(client.submit(order, approve=True).id)
    assert run.status == "completed", run
    show("run", [run.budget, run.max_agents, run.usage, client.get_result(run.id)])
