"""One worker of `ask_each`: a question, then at most one repair for the items that still lack an answer."""

import json
from decimal import Decimal
from typing import Any

from planlang_interpreter.text import clip, prompt
from planlang_interpreter.words.items.envelope import envelope_of, read_envelope
from planlang_interpreter.workers.conversation import Conversation, WorkerFailed, message, schema_request
from planlang_interpreter.workers.schema import Schema
from planlang_interpreter.workers.stand_in import StandIn
from planlang_proto.v1.run_pb2 import StopReason

_LISTED_PROBLEMS_BYTES = 1000


class Batch:
    """Ids count from 1 in every batch, so the same items make the same question wherever they stand."""

    def __init__(self, items: list[Any], question: str, schema: Schema) -> None:
        self._items, self._question, self._schema = dict(enumerate(items, 1)), question, schema
        self.answers: dict[int, Any] = {}
        self.problems: dict[int, str] = {}
        """What the last reply did wrong, for each item that it left unanswered."""
        self._to_repair: dict[int, str] = {}
        self._first_price = Decimal(0)

    async def ask(self, conversation: Conversation) -> None:
        """Called again on a retry. If the first reply was of any use, only the repair is then repeated."""
        if len(self._to_repair) in (0, len(self._items)):
            await self._call(conversation, list(self._items))
            self._to_repair, self._first_price = self.problems, conversation.price
        else:
            conversation.price += self._first_price
        if self._to_repair:
            listed = "\n".join(f"- id {number}: {problem}" for number, problem in self._to_repair.items())
            remark = prompt(__package__, "ask_each_repair", problems=clip(listed, _LISTED_PROBLEMS_BYTES))
            await self._call(conversation, list(self._to_repair), remark + "\n\n")
        if self.problems:
            count, first = len(self.problems), next(iter(self.problems.values()))
            reason = f"{count} of its {len(self._items)} items had no valid answer after a repair: {first}"
            raise WorkerFailed(StopReason.STOP_REASON_INVALID_OUTPUT, reason)

    async def _call(self, conversation: Conversation, numbers: list[int], remark: str = "") -> None:
        def pretend(stand_in: StandIn) -> Any:
            return {"answers": [{"id": n, "answer": stand_in.value(self._schema.value)} for n in numbers]}

        envelope = envelope_of(self._schema)
        listed = "\n".join(json.dumps({"id": n, "item": self._items[n]}, ensure_ascii=False) for n in numbers)
        messages = [
            message("system", prompt(__package__, "ask_each")),
            message("user", self._question + "\n\n", remark, listed, schema_request(envelope)),
        ]
        self.problems = {}
        reply = await conversation.ask(messages, pretend, envelope)
        if reply.defect:
            raise WorkerFailed(StopReason.STOP_REASON_INVALID_OUTPUT, reply.defect)
        if reply.pretended:
            self.answers |= {entry["id"]: entry["answer"] for entry in json.loads(reply.text)["answers"]}
            return
        given, faults = read_envelope(reply.text)
        for number in numbers:
            if number not in self.answers:
                self._take(number, given.get(str(number), []), faults)

    def _take(self, number: int, given: list[Any], faults: list[str]) -> None:
        if not given:
            problem = f"the reply can't be used: {faults[0]}" if faults else "the reply left this item out"
        elif len({json.dumps(answer, sort_keys=True) for answer in given}) > 1:
            problem = "the reply gave this item different answers"
        else:
            answer, misfits = self._schema.fit(given[0])
            if not misfits:
                self.answers[number] = answer
                return
            problem = f"the answer doesn't fit the schema: {misfits[0]}"
        self.problems[number] = problem
