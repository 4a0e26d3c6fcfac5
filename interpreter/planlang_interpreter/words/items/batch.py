"""One worker of `ask_each`: a question, then at most one repair for the items that still lack an answer."""

import json
from decimal import Decimal
from typing import Any

from planlang_interpreter.text import clip, prompt
from planlang_interpreter.words.items.envelope import envelope_of, verdicts_in
from planlang_interpreter.words.items.memory import Note, item_names
from planlang_interpreter.workers.conversation import Conversation, WorkerFailed, message, schema_request
from planlang_interpreter.workers.requests import ItemsRequest
from planlang_interpreter.workers.schema import Schema
from planlang_proto.v1.kernel_pb2 import About
from planlang_proto.v1.run_pb2 import StopReason

_LISTED_PROBLEMS_BYTES = 1000


class Batch:
    """Ids count from 1 in every batch, so the same items make the same question wherever they stand."""

    def __init__(
        self, items: list[Any], question: str, schema: Schema, size: int, given_up: list[str]
    ) -> None:
        """`given_up` has a cause for each of the last items: they have had their chance, and are not sent."""
        sent = len(items) - len(given_up)
        self._items, self._question, self._schema = dict(enumerate(items[:sent], 1)), question, schema
        self._size = size
        self.given_up = dict(enumerate(given_up, sent + 1))
        self.answers: dict[int, Any] = {}
        self.problems: dict[int, str] = {}
        """What the last reply did wrong, for each item that it left unanswered."""
        self._to_repair: dict[int, str] = {}
        self._first_price = Decimal(0)

    async def ask(self, conversation: Conversation) -> None:
        """Called again on a retry. If the first reply was of any use, only the repair is then repeated."""
        if self._items and len(self._to_repair) in (0, len(self._items)):
            await self._call(conversation, list(self._items))
            self._to_repair, self._first_price = self.problems, conversation.price
        else:
            conversation.price += self._first_price
        if self._to_repair:
            listed = "\n".join(f"- id {number}: {problem}" for number, problem in self._to_repair.items())
            remark = prompt(__package__, "ask_each_repair", problems=clip(listed, _LISTED_PROBLEMS_BYTES))
            await self._call(conversation, list(self._to_repair), remark + "\n\n")
        if problems := [*self.problems.values(), *self.given_up.values()]:
            total = len(self._items) + len(self.given_up)
            reason = f"{len(problems)} of its {total} items had no valid answer after a repair: {problems[0]}"
            raise WorkerFailed(StopReason.STOP_REASON_INVALID_OUTPUT, reason)

    async def _call(self, conversation: Conversation, numbers: list[int], remark: str = "") -> None:
        envelope, items = envelope_of(self._schema), {number: self._items[number] for number in numbers}
        listed = "\n".join(json.dumps({"id": n, "item": items[n]}, ensure_ascii=False) for n in numbers)
        task = self._question + "\n\n", remark, listed
        messages = [
            message("system", prompt(__package__, "ask_each")),
            message("user", *task, schema_request(envelope)),
        ]
        request = ItemsRequest(task, envelope, self._question, items, self._schema)
        self.problems = {}
        names = item_names(items.values(), self._question, self._schema)
        about = About(items=names, note=Note(self._size, numbers if remark else []).to_json())
        reply = await conversation.ask(messages, request, envelope, about=about)
        if reply.defect:
            raise WorkerFailed(StopReason.STOP_REASON_INVALID_OUTPUT, reply.defect)
        lacking = [number for number in numbers if number not in self.answers]
        for number, verdict in verdicts_in(reply, numbers, lacking, self._schema).items():
            if verdict.problem:
                self.problems[number] = verdict.problem
            else:
                self.answers[number] = verdict.answer
