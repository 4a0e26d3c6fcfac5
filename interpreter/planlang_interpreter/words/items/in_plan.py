"""The words for many items, as the plan calls them.

Each worker is a step of its own, so a run that stops halfway has the finished ones in its journal.
"""

import json
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from planlang_interpreter.sandbox.tasks import current_task
from planlang_interpreter.sandbox.values import as_count, as_list, as_text, to_json


def ask_each(
    items: object,
    prompt: object,
    *,
    schema: object,
    batch: object = 20,
    model: object = "worker",
    sample: object = 0,
) -> list[Any]:
    if schema is None:
        raise TypeError('ask_each() needs a schema for one item\'s answer, such as {"type": "string"}')
    listed, size = _items(items, "ask_each"), as_count(batch, "batch", least=1)
    question = _question("ask_each", prompt, schema, model)
    question |= {"sample": as_count(sample, "sample"), "batch": size}
    if not listed:
        return []
    task, answers = current_task(), [None] * len(listed)
    budget, rows = task.budget, task.query("rows_behind", items=listed)
    recalled = task.step("recall_items", {**question, "items": listed, "rows": rows})
    groups = recalled["groups"] if recalled else _whole_batches(len(listed), size)

    def arguments(places: list[list[int]], given_up: list[str]) -> dict[str, Any]:
        behind = [[found for place in equal for found in rows[place]] for equal in places] if rows else []
        return {
            **question,
            "items": [listed[equal[0]] for equal in places],
            "rows": behind,
            "given_up": given_up,
        }

    for group, given in zip(groups, _at_once("ask_each", (arguments(**g) for g in groups)), strict=True):
        for equal, answer in zip(group["places"], given, strict=True):
            for place in equal:
                answers[place] = answer if place == equal[0] else json.loads(to_json(answer))
    if recalled:
        for place, answer in recalled["known"]:
            answers[place] = answer
        task.budget = budget - Decimal(recalled["price"])
    return answers


def combine(
    items: object, prompt: object, *, schema: object = None, group: object = 20, model: object = "worker"
) -> Any:
    level, size = _items(items, "combine"), as_count(group, "group", least=2)
    question, task = _question("combine", prompt, schema, model), current_task()
    failures = task.failures
    while level:
        groups = [level[start : start + size] for start in range(0, len(level), size)]
        level = _at_once("combine", ({**question, "items": members} for members in groups))
        if task.failures > failures:
            break
        if len(level) == 1:
            return level[0]
    return None


FUNCTIONS: list[Callable[..., Any]] = [ask_each, combine]


def _items(items: object, word: str) -> list[Any]:
    """A copy: other thunks may change the originals before the last batch leaves."""
    copied: list[Any] = json.loads(to_json(as_list(items, f"the items of {word}()")))
    return copied


def _whole_batches(count: int, size: int) -> list[dict[str, Any]]:
    return [
        {"places": [[place] for place in range(start, min(start + size, count))], "given_up": []}
        for start in range(0, count, size)
    ]


def _question(word: str, prompt: object, schema: object, model: object) -> dict[str, Any]:
    """A mistake is raised here, once, and not in every batch."""
    asked = {"schema": json.loads(to_json(schema)), "model": as_text(model, "model")}
    current_task().query("check_question", **asked)
    return {"prompt": as_text(prompt, f"{word}'s prompt"), **asked}


def _at_once(word: str, calls: Iterable[dict[str, Any]]) -> list[Any]:
    def thunk(arguments: dict[str, Any]) -> Callable[[], Any]:
        return lambda: current_task().step(word, arguments)

    return current_task().fork([thunk(arguments) for arguments in calls])
