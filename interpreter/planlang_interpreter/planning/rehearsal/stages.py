"""What stands in for the kernel in a pass: as the workers' models, and as the chronicle."""

import asyncio
import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from random import Random

from planlang.work.tokens import size_of
from planlang_interpreter.execution.record import Entry
from planlang_interpreter.planning.rehearsal.lookups import Lookups
from planlang_interpreter.words.family import Scene
from planlang_interpreter.workers.crew import Crew, FailingCrew
from planlang_interpreter.workers.habits import Habit, History
from planlang_interpreter.workers.models import Call, Halted, Reply, Reuse
from planlang_interpreter.workers.observations import count_entries, mark
from planlang_interpreter.workers.stand_in import Script, StandIn
from planlang_proto.amounts import call_price
from planlang_proto.v1.kernel_pb2 import Answer, Recalled, RecallRequest, Stop
from planlang_proto.v1.run_pb2 import Worker, WorkerStatus

_REPAIR_REQUEST_BYTES = 300
_LARGEST_PASS_BYTES = 4_000_000


class Stage:
    """Makes up answers, and prices them by the model's habits."""

    scenario = ""

    def __init__(self, scene: Scene, histories: Mapping[str, History], largest: bool = False) -> None:
        self.script = Script(largest)
        self.agents: Counter[str] = Counter()
        self._scene, self._histories = scene, histories
        # The same question has one answer.
        self._made_up: dict[bytes, Reply] = {}

    def crew(self, max_agents: int) -> Crew:
        return Crew(self, max_agents)

    async def ask(self, call: Call) -> Reply:
        raise NotImplementedError

    async def recall(self, request: RecallRequest) -> list[Recalled]:
        return []

    def reuse(self, reuse: Reuse) -> None:
        pass

    def announce(self, worker: Worker) -> None:
        if worker.status == WorkerStatus.WORKER_STATUS_STARTED:
            self.agents[worker.phase] += 1

    def append(self, entry: Entry) -> None:
        pass

    def phase(self, title: str, once: str) -> None:
        pass

    def log(self, message: str, once: str) -> None:
        pass

    def _habit(self, call: Call) -> Habit:
        return self._histories[call.worker.model].habit(call.worker.word, mark(call.question.schema_json))

    def _pretend(self, call: Call, worst: Decimal | None = None) -> tuple[Reply, bool]:
        """The reply, and whether its question is new."""
        question, habit = call.question, self._habit(call)
        digest = hashlib.sha256(question.SerializeToString(deterministic=True)).digest()
        if digest in self._made_up:
            return self._made_up[digest], False
        value = call.pretend(StandIn(Random(digest), self.script, habit))
        text = json.dumps(value) if question.schema_json else value
        model = self._scene.model(question.model)
        size = sum(size_of(part) for message in question.messages for part in message.parts)
        output = min(round(habit.output_tokens(count_entries(value)[0], len(text))), model.max_output_tokens)

        def price_at(prompt_bytes: int) -> Decimal:
            price = call_price(model, round(habit.input_tokens(prompt_bytes)), output)
            return price + (worst - price) * _exact(habit.unreported) if worst else price

        price = price_at(size)
        if call.turn == 1:
            price += price_at(size + len(text) + _REPAIR_REQUEST_BYTES) * _exact(habit.repairs)
        if worst:
            price += (worst - price_at(size)) * _exact(habit.written_off)
        reply = self._made_up[digest] = Reply(price, text, pretended=True)
        return reply, True


class Usual(Stage):
    """The ledger answers what it can, and the rest is likely. This pass gives the expected cost."""

    scenario = "with made-up answers"

    def __init__(self, scene: Scene, histories: Mapping[str, History], lookups: Lookups) -> None:
        super().__init__(scene, histories)
        self._lookups = lookups
        self.prices: defaultdict[str, Decimal] = defaultdict(Decimal)
        self.to_pay = Decimal(0)
        self.calls = 0.0
        self.held = 0
        self.unheld: dict[str, set[str]] = {}
        """By role, the words whose answers had to be made up."""
        self.missed = asyncio.Event()

    async def ask(self, call: Call) -> Reply:
        found = await self._lookups.find(call.question)
        self.calls += 1
        if isinstance(found, Answer):
            reply = Reply.of(found)
            self.held += 1
        else:
            reply, is_new = self._pretend(call, found)
            self.to_pay += reply.price * is_new
            self.calls += self._habit(call).repairs * (call.turn == 1)
            self.unheld.setdefault(call.worker.model, set()).add(call.worker.word)
            self.missed.set()
        self.prices[call.worker.phase] += reply.price
        return reply

    async def recall(self, request: RecallRequest) -> list[Recalled]:
        return await self._lookups.recall(request)

    def reuse(self, reuse: Reuse) -> None:
        self.agents[reuse.phase] += reuse.workers
        self.prices[reuse.phase] += reuse.price
        self.calls += reuse.workers
        self.held += reuse.workers


class Failing(Stage):
    scenario = "where every worker fails"

    def crew(self, max_agents: int) -> Crew:
        prices = {role: call_price(model, 0, 0) for role, model in self._scene.settings.models.items()}
        return FailingCrew(self, max_agents, prices, "it fails in this rehearsal")


class Largest(Stage):
    scenario = "where every answer is at its largest"

    def __init__(self, scene: Scene, histories: Mapping[str, History]) -> None:
        super().__init__(scene, histories, largest=True)
        self._room = _LARGEST_PASS_BYTES

    async def ask(self, call: Call) -> Reply:
        if self._room < 0:
            raise Halted(Stop())
        reply, _ = self._pretend(call)
        self._room -= len(reply.text)
        return reply


@lru_cache(maxsize=64)
def _exact(share: float) -> Decimal:
    return Decimal(share).quantize(Decimal("0.0001"), ROUND_HALF_UP)
