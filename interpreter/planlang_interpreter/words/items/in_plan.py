"""The words for many items, as the plan calls them.

Each worker is a step of its own, so a run that stops halfway has the finished ones in its journal.
"""

import json
from collections.abc import Callable, Iterable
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
    question = _question("ask_each", prompt, schema, model) | {"sample": as_count(sample, "sample")}
    rows = current_task().query("rows_behind", items=listed)
    parts = [slice(start, start + size) for start in range(0, len(listed), size)]
    answers = _at_once("ask_each", ({**question, "items": listed[p], "rows": rows[p]} for p in parts))
    return [answer for part in answers for answer in part]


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


def _question(word: str, prompt: object, schema: object, model: object) -> dict[str, Any]:
    """A mistake is raised here, once, and not in every batch."""
    asked = {"schema": json.loads(to_json(schema)), "model": as_text(model, "model")}
    current_task().query("check_question", **asked)
    return {"prompt": as_text(prompt, f"{word}'s prompt"), **asked}


def _at_once(word: str, calls: Iterable[dict[str, Any]]) -> list[Any]:
    def thunk(arguments: dict[str, Any]) -> Callable[[], Any]:
        return lambda: current_task().step(word, arguments)

    return current_task().fork([thunk(arguments) for arguments in calls])
