"""Workers' models that answer from a script."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from planlang.work.tokens import size_of, tokens_in
from planlang_interpreter.text import sendable
from planlang_interpreter.words.family import RunContext
from planlang_interpreter.words.items.envelope import answer_schema
from planlang_interpreter.workers.models import Call, Halted, Reply, Reuse
from planlang_interpreter.workers.requests import ItemsRequest
from planlang_proto.amounts import amount_text, call_price
from planlang_proto.v1.kernel_pb2 import Recalled, RecallRequest, Stop
from planlang_proto.v1.run_pb2 import ChatMessage, ToolCall, Worker


@dataclass(frozen=True)
class Asked:
    """One call, or one item of a call of `ask_each`."""

    worker: Worker
    turn: int
    sample: int
    messages: Sequence[ChatMessage]
    prompt: str
    """The task, without the request for a schema."""
    schema: Any
    item: Any = None


@dataclass(frozen=True)
class Said:
    """A value, unless there is a failure or a call of a tool."""

    value: Any = None
    failure: str = ""
    tool_call: ToolCall | None = None


class ScriptedModels:
    def __init__(self, context: RunContext, script: Callable[[Asked], Said]) -> None:
        self._context, self._script = context, script
        # As in the ledger, the same question has one answer, which is paid for once.
        self._answered: dict[bytes, Reply] = {}
        self.spent = Decimal(0)
        self.workers: dict[str, Worker] = {}

    def announce(self, worker: Worker) -> None:
        self.workers[worker.id] = worker

    async def recall(self, request: RecallRequest) -> list[Recalled]:
        """There is no ledger, so no item is remembered."""
        return []

    def reuse(self, reuse: Reuse) -> None:
        pass

    async def ask(self, call: Call) -> Reply:
        key = call.question.SerializeToString(deterministic=True)
        if key in self._answered:
            return self._answered[key]
        asked, request = _asked(call), call.request
        said = self._each_item(asked, request) if isinstance(request, ItemsRequest) else self._script(asked)
        model = self._context.model(call.worker.model)
        if said.failure:
            # It is not paid for, but `budget()` counts it, as in a real run.
            return Reply(call_price(model, 0, 0), failure=said.failure)
        text = "" if said.tool_call else said.value if asked.schema is None else json.dumps(said.value)
        size = sum(size_of(part) for message in asked.messages for part in message.parts)
        price = call_price(model, tokens_in(size), tokens_in(size_of(text)))
        self.spent += price
        if self.spent > self._context.budget:
            budget = f"{amount_text(self._context.budget)} {self._context.settings.unit}"
            raise Halted(Stop(message=f"line {call.worker.line}: the plan went past its budget of {budget}"))
        self._answered[key] = Reply(price, text, tool_calls=[said.tool_call] if said.tool_call else ())
        return self._answered[key]

    def _each_item(self, batch: Asked, request: ItemsRequest) -> Said:
        """The script answers item by item, and needn't know how they are batched."""
        schema, answers = answer_schema(batch.schema), []
        for number, item in request.items.items():
            # The script gets a copy, as a model would.
            shown = sendable(json.dumps(item, ensure_ascii=False))
            prompt = f"{sendable(request.question)}\n\n{shown}"
            said = self._script(replace(batch, prompt=prompt, schema=schema, item=json.loads(shown)))
            if not said.failure:
                answers.append({"id": number, "answer": said.value})
        return Said({"answers": answers})


def _asked(call: Call) -> Asked:
    messages, request = call.question.messages, call.request
    if request.schema:
        prompt, schema = sendable("".join(request.task)), json.loads(sendable(request.schema.text))
    else:
        # The whole message, which for a worker with tools goes on with its notes.
        prompt, schema = next("".join(said.parts) for said in messages if said.role == "user"), None
    return Asked(call.worker, call.turn, call.question.sample, messages, prompt, schema)
