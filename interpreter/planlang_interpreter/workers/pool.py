"""All the workers of one execution: their names, their number, and their second chance."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Generic, TypeVar

from planlang_interpreter.text import clip
from planlang_interpreter.workers.conversation import Conversation, WorkerFailed
from planlang_interpreter.workers.models import Halted, Models
from planlang_proto.amounts import amount_text
from planlang_proto.v1.kernel_pb2 import Stop
from planlang_proto.v1.run_pb2 import (
    WORKER_STATUS_ANSWERED,
    WORKER_STATUS_FAILED,
    WORKER_STATUS_STARTED,
    RunStatus,
    StopReason,
    Worker,
)

T = TypeVar("T")
Converse = Callable[[Conversation], Awaitable[T]]

_LEAST_AT_ONCE = 256


@dataclass(frozen=True, slots=True)
class Done(Generic[T]):
    worker_id: str
    price: Decimal
    outcome: T | WorkerFailed


def in_journal(worker_id: str, journal: int) -> str:
    """A retry gives workers new ids, so that the failed ones' threads stay readable."""
    return worker_id if journal <= 1 else f"{worker_id}@{journal}"


class Workers:
    def __init__(
        self,
        models: Models,
        max_agents: int,
        journal: int = 1,
        last_answer_id: int = 0,
        observe: Callable[[Conversation, bool], None] = lambda *_: None,
        concurrency: int = 0,
    ) -> None:
        """In a journal after the first, bad answers up to `last_answer_id` are asked for again.

        `observe` gets each worker that has ended, and whether it failed. `concurrency` is the endpoints'.
        """
        self._observe = observe
        self.models, self._max_agents = models, max_agents
        self._journal, self._last_answer_id = journal, last_answer_id
        self._ids: set[str] = set()
        self._repeats: dict[str, int] = {}
        # Enough to keep every slot busy. The others build no prompt yet, which keeps memory flat.
        self._room = asyncio.Semaphore(max(_LEAST_AT_ONCE, 2 * concurrency))

    @property
    def retries(self) -> bool:
        """Whether what failed before is to be asked again."""
        return self._journal > 1

    def count_earlier(self, worker_ids: list[str]) -> None:
        """Takes in workers that ended before a resume."""
        self._ids.update(worker_ids)

    def lower_limit(self, by: int) -> None:
        self._max_agents -= by

    async def run(self, worker: Worker, sample: int, converse: Converse[T]) -> Done[T]:
        async with self._room:
            self._enlist(worker)
            conversation = Conversation(self.models, worker, sample)
            outcome = await _attempt(converse, conversation)
            if isinstance(outcome, WorkerFailed) and self._deserves_retry(outcome, conversation):
                conversation.start_afresh(self._last_answer_id)
                outcome = await _attempt(converse, conversation)
            failure = outcome.message if isinstance(outcome, WorkerFailed) else ""
            self.models.announce(ended(conversation, failure))
            self._observe(conversation, bool(failure))
            return Done(worker.id, conversation.price, outcome)

    def _enlist(self, worker: Worker) -> None:
        if len(self._ids) >= self._max_agents:
            message = f"the run has reached its limit of {self._max_agents:,} workers"
            reason = StopReason.STOP_REASON_MAX_AGENTS
            raise Halted(Stop(status=RunStatus.RUN_STATUS_PAUSED, reason=reason, message=message))
        name = worker.id
        worker.id = in_journal(name, self._journal)
        while worker.id in self._ids:
            self._repeats[name] = self._repeats.get(name, 1) + 1
            worker.id = in_journal(f"{name}-{self._repeats[name]}", self._journal)
        self._ids.add(worker.id)
        worker.status = WORKER_STATUS_STARTED
        self.models.announce(worker)

    def _deserves_retry(self, failure: WorkerFailed, conversation: Conversation) -> bool:
        # Other failures are not in the ledger, so they have just been tried again.
        bad_answer = failure.reason in (
            StopReason.STOP_REASON_INVALID_OUTPUT,
            StopReason.STOP_REASON_MAX_STEPS,
        )
        return self.retries and bad_answer and conversation.newest_answer_id <= self._last_answer_id


def ended(conversation: Conversation, failure: str) -> Worker:
    """Its worker, marked as ended."""
    worker = conversation.worker
    worker.status, worker.price = WORKER_STATUS_ANSWERED, amount_text(conversation.price)
    if failure:
        worker.status, worker.failure = WORKER_STATUS_FAILED, clip(failure, 1000)
    return worker


async def _attempt(converse: Converse[T], conversation: Conversation) -> T | WorkerFailed:
    try:
        return await converse(conversation)
    except WorkerFailed as failure:
        return failure
