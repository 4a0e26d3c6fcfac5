"""Runs a plan in plain CPython, one call after another, with the simulated model's answers.

The words are written afresh from the language reference, so that this is a second opinion on the runtime.
"""

import inspect
import json
from collections import Counter
from decimal import Decimal

from planlang.work import Folder
from tests.support import model

PRICE = Decimal("0.2")


class Oracle:
    def __init__(self, files, budget, args=None, rows=()):
        self.folder, self.left, self.args = Folder(files), Decimal(budget), args or {}
        self.rows = [dict(row) for row in rows]
        self.agents = 0

    def run(self, plan):
        names = {name: getattr(self, name) for name in dir(self) if not name.startswith("_")}
        names |= {"work": self.folder.paths, "LENSES": ["boundaries", "logic", "state"]}
        exec(plan, names)
        return json.loads(json.dumps(names["result"]))

    def _pay(self, workers):
        self.agents += workers
        self.left -= workers * PRICE

    def agent(self, prompt="", *, schema=None, data=None, **_):
        self._pay(1)
        texts = [prompt] if prompt else []
        if data is not None:
            texts.append(data if isinstance(data, str) else json.dumps(data, ensure_ascii=False))
        return model.value("\n\n".join(texts), schema)

    def parallel(self, thunks):
        start, spent, results = self.left, 0, []
        for thunk in list(thunks):
            self.left = start
            results.append(thunk())
            spent += start - self.left
        self.left = start - spent
        return results

    def pipeline(self, items, *stages):
        def carry(index, item):
            value = item
            for stage in stages:
                wanted = [p for p in inspect.signature(stage).parameters.values() if p.default is p.empty]
                if (value := stage(*[value, item, index][: len(wanted)])) is None:
                    break
            return value

        return self.parallel([lambda pair=pair: carry(*pair) for pair in enumerate(items)])

    def phase(self, title):
        pass

    def log(self, message):
        pass

    def budget(self):
        return float(self.left)

    def price(self, model="worker"):
        return float(PRICE)

    def batches(self, items, size):
        items = list(items)
        return [items[i : i + size] for i in range(0, len(items), size)]

    def flatten(self, lists):
        return [item for part in lists if part is not None for item in part]

    def tally(self, values):
        return dict(sorted(Counter(values).items(), key=lambda pair: -pair[1]))

    def shards(self, tokens=20000, stable=True):
        return [list(shard) for shard in self.folder.shards(tokens, stable)]

    def render(self, shard):
        return "".join(self.folder.render(self.folder.span(entry)) for entry in shard)

    def read(self, path):
        return self.folder.texts[path]

    def scan(self, shard, lens="general", sample=0, model_role="worker", max_findings=10, **_):
        self._pay(1 if shard else 0)
        found = model.findings([self.folder.span(entry)[:2] for entry in shard], lens)
        return (
            found
            if len(found) <= max_findings
            else sorted(found, key=lambda f: -f["confidence"])[:max_findings]
        )

    def key_of(self, finding):
        return f"{finding['file']}::{finding['function']}"

    def dedupe(self, findings):
        best = {}
        for finding in findings:
            place = finding["file"], finding["function"]
            held = best.get(place, {"confidence": -1, "reports": 0})
            winner = finding if finding["confidence"] > held["confidence"] else held
            best[place] = {**winner, "reports": held["reports"] + finding.get("reports", 1)}
        return [best[place] for place in sorted(best)]

    def check(self, findings, sample=0, **_):
        findings = list(findings)
        self._pay(-(-len(findings) // 8))
        return [
            {"key": self.key_of(f), "real": model.is_real(f["file"], f["line"]), "reason": "so"}
            for f in findings
        ]

    def vote(self, findings, verdicts, need=2):
        votes = Counter(verdict["key"] for verdict in verdicts if verdict["real"])
        return [{**f, "votes": votes[self.key_of(f)]} for f in findings if votes[self.key_of(f)] >= need]

    def evidence(self, finding):
        return {"call": finding["failing_call"], "got": "", "text": "", "status": "not run"}

    def report(self, findings, **_):
        groups = self.batches(findings, 200)
        self._pay(len(groups))
        bugs = [
            {**finding, "severity": level}
            for n, level in enumerate(["high", "medium", "low"])
            for group in groups
            for finding in group[n::3]
        ]
        summary = "\n\n".join(["Some bugs."] * len(groups)) or "There are no findings to report."
        return {"bugs": bugs, "summary": summary, "left_out": 0}

    def ask_each(self, items, prompt, *, schema, batch=20, **_):
        items = list(items)
        self._pay(len(self.batches(items, batch)))
        return [model.item_value(prompt, item, schema) for item in items]

    def combine(self, items, prompt, *, schema=None, group=20, **_):
        merged = [
            self.agent(prompt, schema=schema, data="\n".join(json.dumps(x, ensure_ascii=False) for x in part))
            for part in self.batches(items, group)
        ]
        if len(merged) > 1:
            return self.combine(merged, prompt, schema=schema, group=group)
        return merged[0] if merged else None

    def review_loop(self, draft, review, revise, rounds=2):
        for done in range(rounds):
            if not (objection := review(draft)):
                return {"value": draft, "rounds": done + 1, "stop_reason": "completed"}
            if (revised := revise(draft, objection)) is None:
                return {"value": draft, "rounds": done + 1, "stop_reason": "model_error"}
            draft = revised
        return {"value": draft, "rounds": rounds, "stop_reason": "max_iterations"}


def without_sources(value):
    """A finding's `source` names a worker, which only the real runtime has."""
    if isinstance(value, dict):
        return {key: without_sources(item) for key, item in value.items() if key != "source"}
    return [without_sources(item) for item in value] if isinstance(value, list) else value
