"""The core words, as the interpreter runs them."""

import json
from typing import Any

from planlang_interpreter.text import prompt as prompt_text
from planlang_interpreter.words.family import Misuse, Scene, Step, Trusted
from planlang_interpreter.workers.conversation import Conversation, WorkerFailed, message, schema_request
from planlang_interpreter.workers.schema import Schema


async def agent(
    step: Step,
    prompt: str,
    schema: Any,
    model: str,
    system: str,
    data: Any,
    label: str,
    sample: int,
    role: str,
) -> Any:
    if role != "worker":
        raise Misuse(f"unknown role {role!r}: leave `role` out, and choose a model with `model=`")
    if not (prompt or system) and data is None:
        raise Misuse("agent() needs a prompt or data")
    checked = None if schema is None else Schema.of(schema)

    async def job(conversation: Conversation) -> Any:
        gap = "\n\n" if prompt and data is not None else ""
        question = message(
            "user", prompt + gap, as_prompt_text(data), schema_request(checked) if checked else ""
        )
        messages = [message("system", system or prompt_text(__package__, "worker")), question]
        return await (
            conversation.ask_json(messages, checked) if checked else conversation.ask_text(messages)
        )

    outcome = await step.worker(job, model, label or " ".join(prompt[:60].split()), sample)
    return None if isinstance(outcome, WorkerFailed) else outcome


def price(scene: Scene, model: str) -> str:
    return str(scene.rates(model).nominal_price)


def as_prompt_text(data: Any) -> str:
    return "" if data is None else data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def _values(scene: Scene) -> dict[str, Any]:
    standard = ["lead", "worker", "judge", "fast"]
    return {"args": scene.args, "MODELS": standard + sorted(set(scene.settings.models) - set(standard))}


CORE = Trusted(values=_values, steps={"agent": agent}, queries={"price": price})
