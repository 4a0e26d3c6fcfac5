"""The simulated model that a release talks to in `make.py`. The tests only repeat its recorded replies.

It reads prompts, since a release has no other way to tell a model what it asks.
"""

import json
import re

from tests.compatibility.programs.fitting import fitting
from tests.support.endpoint import error, tool_calls

BUGS = {"basket.py": "total", "stock.py": "is_sold_out"}
AUDIT_PLAN = """
places = dedupe(flatten([scan(part, lens=lens) for part in shards(20000) for lens in LENSES]))
result = report(vote(places, check(places), need=1))
"""
COLOURS_PLAN = 'result = [agent(f"Name colour {n}.") for n in range(3)]'


def answer(request):
    system, task = (message["content"] for message in request.body["messages"][:2])
    if system.startswith("You are the lead"):
        return f"```python\n{(COLOURS_PLAN if 'three colours' in task else AUDIT_PLAN).strip()}\n```"
    if task.startswith("Refuse this."):
        return error(400, "refused")
    if steps := _tool_steps(task)[len(request.tool_results) :]:
        return tool_calls(steps[0])
    _, wanted, rest = task.rpartition("Reply with one JSON value and nothing else.")
    return (
        _structured(task, json.JSONDecoder().raw_decode(rest.partition("\n")[2])[0])
        if wanted
        else fitting({}, task)
    )


def _tool_steps(task):
    if change := re.match(r"In (\S+), change (\w+) to (\w+)", task):
        path, old, new = change.groups()
        return [("read", {"path": path}), ("edit", {"path": path, "old": old, "new": new})]
    if task.startswith("Mend this broken test."):
        return [("edit", {"path": "tests/expected.txt", "old": "4", "new": "5"})]
    return []


def _structured(task, schema):
    fields = schema["properties"]
    if "findings" in fields:
        claim = {"line": 3, "claim": "It is off by one.", "confidence": 0.7}
        return {"findings": [{"file": path, "function": name, **claim} for path, name in BUGS.items()]}
    if "verdicts" in fields:
        reports = re.findall(r"^Report (\d+): (\S+),", task, re.MULTILINE)
        return {
            "verdicts": [
                {"report": int(n), "reason": "So.", "real": path == "basket.py"} for n, path in reports
            ]
        }
    if "high" in fields:
        return {"high": [1], "summary": "One bug."}
    if "answers" in fields:
        items = map(json.loads, re.findall(r'^{"id": .*', task, re.MULTILINE))
        label = fields["answers"]["items"]["properties"]["answer"]
        return {"answers": [{"id": item["id"], "answer": fitting(label, item["item"])} for item in items]}
    if "$defs" in schema:
        quote = re.search(r"Invoices are due in \d+ days\.", task)[0]
        opinion = {"reason": "It says so.", "basis": "quote", "quote": quote}
        return dict.fromkeys(fields, opinion | {"verdict": "pass" if "30" in quote else "fail"})
    agreeable = {"label": "test_bug", "mended": True, "accept": True}
    return fitting(schema, task) | {name: value for name, value in agreeable.items() if name in fields}
