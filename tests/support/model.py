"""A simulated model whose answers follow from the question alone, so that a test can predict them."""

import json
import re
from random import Random

LENS_HINTS = {"boundaries": "hardest at boundaries", "logic": "hardest at logic", "state": "hardest at state"}


def kind_of(request):
    """`lead`, `scan`, `examine`, `check`, `report`, `ask_each`, `combine` or `agent`."""
    system = request.body["messages"][0]["content"]
    openings = {
        "You are the lead": "lead",
        "You are an expert code reviewer": "scan",
        "You examine files": "examine",
        "You are a skeptical": "check",
        "You write the top": "report",
        "You answer one question about each": "ask_each",
        "You merge several items": "combine",
    }
    return next((kind for opening, kind in openings.items() if system.startswith(opening)), "agent")


def question_of(request):
    """The first user message without its schema, and the schema or None."""
    text = request.body["messages"][1]["content"]
    question, found, schema = text.rpartition("\n\nReply with one JSON value and nothing else.")
    # A worker with tools may have notes after it.
    return (question, json.JSONDecoder().raw_decode(schema.partition("\n")[2])[0]) if found else (text, None)


def is_repair(request):
    return len(request.body["messages"]) > 2


def files_shown(request):
    """Each file's path and first line."""
    return [(path, int(line)) for path, line in re.findall(r"^=== (\S+).* ===\n(\d+)\|", request.text, re.M)]


def reports_shown(request):
    return [
        (path, int(line)) for path, line in re.findall(r"^Report \d+: (.+), line (\d+)", request.text, re.M)
    ]


def items_shown(request):
    """The items of an `ask_each` batch, by id."""
    entries = [json.loads(line) for line in re.findall(r'^{"id": .*', question_of(request)[0], re.M)]
    return {entry["id"]: entry["item"] for entry in entries}


def item_value(prompt, item, schema):
    return value(prompt + json.dumps(item), schema)


def answer(request):
    question, schema = question_of(request)
    match kind_of(request):
        case "scan":
            lens = next((lens for lens, hint in LENS_HINTS.items() if hint in question[-1500:]), "general")
            return {"findings": findings(files_shown(request), lens)}
        case "check":
            places = enumerate(reports_shown(request), 1)
            return {
                "verdicts": [{"report": n, "real": is_real(*place), "reason": "so"} for n, place in places]
            }
        case "report":
            return ranking(len(question.splitlines()))
        case "ask_each":
            prompt = question.partition('\n\n{"id": ')[0]
            wanted = schema["properties"]["answers"]["items"]["properties"]["answer"]
            items = items_shown(request).items()
            return {"answers": [{"id": n, "answer": item_value(prompt, item, wanted)} for n, item in items]}
    return json.dumps(value(question, schema)) if schema is not None else value(question, None)


def findings(files, lens):
    found = []
    for path, first_line in files:
        random = Random(f"{path} {lens}")
        if random.random() < 0.3:
            function = f"f{random.randrange(3)}"
            texts = {
                "function": function,
                "claim": f"{function} is wrong",
                "failing_call": "",
                "expected": "",
            }
            found.append(
                {"file": path, "line": first_line, **texts, "confidence": random.randrange(1, 11) / 10}
            )
    return found[:5]


def is_real(path, line):
    return Random(f"{path} {line}").random() < 0.6


def ranking(count):
    levels = ["high", "medium", "low"]
    return {level: list(range(n + 1, count + 1, 3)) for n, level in enumerate(levels)} | {
        "summary": "Some bugs."
    }


def value(question, schema):
    random = Random(question)
    return f"text {random.randrange(1000)}" if schema is None else _fitting(schema, random)


def _fitting(schema, random):
    if "enum" in schema:
        return random.choice(schema["enum"])
    kind = schema.get("type", "string")
    match random.choice(kind) if isinstance(kind, list) else kind:
        case "object":
            wanted = [
                n for n in schema["properties"] if n in schema.get("required", ()) or random.random() < 0.5
            ]
            return {name: _fitting(schema["properties"][name], random) for name in wanted}
        case "array":
            count = random.randint(schema.get("minItems", 0), schema.get("maxItems", 4))
            return [_fitting(schema.get("items", {}), random) for _ in range(count)]
        case "integer":
            return random.randint(schema.get("minimum", 0), schema.get("maximum", 9))
        case "number":
            return round(random.uniform(schema.get("minimum", 0), schema.get("maximum", 9)), 2)
        case "boolean":
            return random.random() < 0.5
        case "null":
            return None
    return f"word {random.randrange(6)}"
