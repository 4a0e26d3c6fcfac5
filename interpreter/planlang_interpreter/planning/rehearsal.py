"""A free run of a plan. The ledger answers what it can, and a stand-in makes up the rest."""

import asyncio
import hashlib
import json
from collections import Counter, defaultdict
from decimal import ROUND_UP, Decimal
from random import Random
from types import CodeType
from typing import Any

from planlang.work.tokens import size_of, tokens_in
from planlang_interpreter.execution.execution import Execution, PlanFailed
from planlang_interpreter.execution.record import Entry, Record
from planlang_interpreter.kernel_link.client import Kernel
from planlang_interpreter.planning.scene import worker_limit
from planlang_interpreter.words.family import Scene
from planlang_interpreter.workers.crew import Crew
from planlang_interpreter.workers.models import Call, Halted, Reply
from planlang_interpreter.workers.stand_in import StandIn
from planlang_proto.amounts import amount_text, call_price
from planlang_proto.v1.kernel_pb2 import Answer, LookUpRequest, Question
from planlang_proto.v1.run_pb2 import Estimate, PhaseEstimate, Worker, WorkerStatus

# A plan may go past the worker limit, since the run only pauses there; its rehearsal must still end.
_LIMIT_FACTOR = 10
_QUESTIONS_PER_LOOKUP = 64


async def rehearse(kernel: Kernel, scene: Scene, code: CodeType, replicate: int) -> Estimate:
    """Raises `PlanFailed` if the plan fails anywhere, even inside a thunk."""
    stage, record = _Stage(_Ledger(kernel, replicate), scene), Record(scene)
    limit, notes = worker_limit(scene), []
    try:
        await Execution(scene, Crew(stage, limit * _LIMIT_FACTOR), stage, record).run(code)
    except Halted:
        notes.append(f"The rehearsal stopped at {limit * _LIMIT_FACTOR:,} workers, so the plan costs more.")
    except PlanFailed:
        # An error in a thunk leaves a None that often causes the later one, so it is the one to report.
        if not record.slips:
            raise
    for slip in record.slips:
        raise PlanFailed(slip["message"], slip["line"])
    estimate = stage.estimate()
    if estimate.agents > limit:
        notes.append(f"The run will pause at the limit of {limit:,} workers.")
    estimate.notes.extend(notes)
    return estimate


class _Ledger:
    """Looks up together the questions that are asked together."""

    def __init__(self, kernel: Kernel, replicate: int) -> None:
        self._kernel, self._replicate = kernel, replicate
        self._batch: list[Question] = []
        self._lookup: asyncio.Task[Any] | None = None

    async def answer(self, question: Question) -> Answer | None:
        if not self._lookup or len(self._batch) >= _QUESTIONS_PER_LOOKUP:
            self._batch = []
            self._lookup = asyncio.create_task(self._look_up(self._batch))
        index = len(self._batch)
        self._batch.append(question)
        answers = await self._lookup
        return answers[index] if index in answers else None  # noqa: SIM401

    async def _look_up(self, batch: list[Question]) -> Any:
        await asyncio.sleep(0)
        if batch is self._batch:
            self._lookup = None
        return (
            await self._kernel.stub.LookUp(LookUpRequest(questions=batch, replicate=self._replicate))
        ).answers


class _Stage:
    """Stands in for the kernel: as the workers' models, and as the chronicle."""

    def __init__(self, ledger: _Ledger, scene: Scene) -> None:
        self._ledger, self._scene = ledger, scene
        self._asked: set[bytes] = set()
        self._calls = 0
        self._to_pay = Decimal(0)
        self._agents: Counter[str] = Counter()
        self._prices: defaultdict[str, Decimal] = defaultdict(Decimal)

    async def ask(self, call: Call) -> Reply:
        held = await self._ledger.answer(call.question)
        reply = Reply.of(held) if held else self._pretend(call)
        self._calls += 1
        self._prices[call.worker.phase] += reply.price
        return reply

    def _pretend(self, call: Call) -> Reply:
        question = call.question
        digest = hashlib.sha256(question.SerializeToString(deterministic=True)).digest()
        value = call.pretend(StandIn(Random(digest)))
        text = json.dumps(value) if question.schema_json else value
        size = sum(size_of(part) for message in question.messages for part in message.parts)
        price = call_price(self._scene.model(question.model), tokens_in(size), tokens_in(len(text)))
        if digest not in self._asked:
            self._asked.add(digest)
            self._to_pay += price
        return Reply(price, text, pretended=True)

    def announce(self, worker: Worker) -> None:
        if worker.status == WorkerStatus.WORKER_STATUS_STARTED:
            self._agents[worker.phase] += 1

    def append(self, entry: Entry) -> None:
        pass

    def phase(self, title: str, once: str) -> None:
        pass

    def log(self, message: str, once: str) -> None:
        pass

    def estimate(self) -> Estimate:
        phases = [
            PhaseEstimate(title=title, agents=count, expected=_rounded(self._prices[title]))
            for title, count in self._agents.items()
        ]
        return Estimate(
            expected=_rounded(sum(self._prices.values(), Decimal(0))),
            to_pay=_rounded(self._to_pay),
            agents=self._agents.total(),
            calls=self._calls,
            phases=phases,
        )


def _rounded(amount: Decimal) -> str:
    return amount_text(amount.quantize(Decimal("0.000001"), ROUND_UP))
