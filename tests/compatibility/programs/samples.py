"""Runs the release's sample plans with `planlang_client.testing`, on made-up answers."""

import hashlib
import json
from pathlib import Path

from fitting import fitting
from plain import show

from planlang_client.testing import run_plan

FILES = {f"pkg{n % 2}/module{n}.py": f"def f{n}(x):\n    return x + {n}\n" for n in range(4)}
ROWS = [{"id": str(n), "text": f"Order {n} is late.", "channel": ["chat", "email"][n % 2]} for n in range(6)]


def answer(question):
    if question.word == "scan":
        shown = [path for path in FILES if path in question.prompt]
        found = [{"file": path, "line": 2, "claim": "It adds too much.", "confidence": 0.8} for path in shown]
        return {"findings": found[:2]}
    if question.word == "check":
        reports = range(1, question.prompt.count("It adds too much.") + 1)
        return {"verdicts": [{"report": n, "real": n == 1, "reason": "So it seems."} for n in reports]}
    if question.word == "report":
        return {"high": [1], "summary": "One bug."}
    return fitting(question.schema or {}, f"{question.prompt} {question.sample}")


for name, plan in json.loads(Path("kept/samples.json").read_text()).items():
    trial = run_plan(plan, answer, work=ROWS if "# work: table" in plan else FILES, budget=150)
    prompts = sorted("".join(message.text for message in question.messages) for question in trial.questions)
    asked = hashlib.sha256("".join(prompts).encode()).hexdigest()[:16]
    show(name, {"status": trial.status, "value": trial.value, "spent": trial.spent, "asked": asked})
