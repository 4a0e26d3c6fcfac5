"""The way of an Ask: the ledger, else an equal call, else a slot, a reservation and the endpoint.

Everything here runs on the event loop. Between two awaits nothing else moves, and the promises about
money rest on that: see the comments on order.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal

from planlang_kernel.endpoints.outcomes import Completion, Fault
from planlang_kernel.endpoints.pace import Ticket
from planlang_kernel.questions import has_more_tokens, ledger_key, priced_answer, worst_case
from planlang_kernel.runs.billing import ledger_entry, overrun
from planlang_kernel.runs.queues import EndpointQueue, OpenCall
from planlang_kernel.runs.retry_policy import judge
from planlang_kernel.runs.router import Router
from planlang_kernel.runs.session import RunSession, unrecorded
from planlang_kernel.setup import Setup
from planlang_kernel.store import Store, calls, ledger
from planlang_kernel.store.calls import CallRecord
from planlang_proto.amounts import call_price
from planlang_proto.v1 import run_pb2
from planlang_proto.v1.kernel_pb2 import Ask, Reply, Stop


class Dispatcher:
    def __init__(self, store: Store, on_settled: Callable[[RunSession], None]) -> None:
        self._store, self._on_settled = store, on_settled
        self.router = Router(self._admit_soon)
        # A call is here until after its answer is committed, so an equal Ask finds one or the other.
        self._open: dict[str, OpenCall] = {}
        self._tasks: dict[asyncio.Task[None], Setup] = {}
        self._removals: set[asyncio.Task[None]] = set()
        self._admission_due = False

    def ask(self, session: RunSession, ask: Ask) -> None:
        if session.halted.is_set():
            return
        alias = ask.question.model
        model = session.setup.models.get(alias)
        if model is None:
            session.reply(Reply(id=ask.id, failure=f"no model has the alias {alias[:80]!r}"))
            return
        key = ledger_key(model, ask.question, session.replicate)
        held = self._store.read(ledger.newest, key)
        if held and held[0] > ask.newer_than:
            session.batch().add_call(CallRecord(ask, key, answer_id=held[0]))
            session.reply(Reply(id=ask.id, answer=priced_answer(model, *held)))
        elif equal := self._open.get(key):
            equal.sharers.append((session, ask))
        elif session.replay or not (queue := self.router.queue_of(session.setup, alias)):
            message = (
                f"this is a replay, and the ledger has no answer to what worker {ask.worker_id} asks of "
                f"{model.name}: the plan, the work, the prompts or the model differ from what was recorded"
            )
            session.halt(_model_error(run_pb2.RUN_STATUS_FAILED, message))
        elif model.context_tokens and has_more_tokens(ask.question, model.context_tokens):
            failure = (
                f"the prompt was not sent: it is larger than the {model.context_tokens:,} tokens that "
                f"{model.name} can read (context_tokens). Give each worker less, or use a larger model"
            )
            _fail_unsent(session, ask, key, failure)
        else:
            call = self._open[key] = OpenCall(session, ask, key, model, worst_case(model, ask.question))
            queue.add(call)
            self._admit_soon()

    def drop_queued(self, session: RunSession) -> None:
        for queue in self.router.queues.values():
            for call in queue.drop(session):
                self._close(call)

    def remove(self, setup: Setup) -> None:
        """Its runs must have ended. Their calls in flight still land, since they are paid for."""

        async def once_landed() -> None:
            if in_flight := [task for task, its_setup in self._tasks.items() if its_setup is setup]:
                await asyncio.wait(in_flight)
            await self.router.remove(setup)

        removal = asyncio.create_task(once_landed())
        self._removals.add(removal)
        removal.add_done_callback(self._removals.discard)

    async def close(self, patience: float) -> None:
        """Calls still in flight after that long stay reserved in the store, and become unknown."""
        if self._tasks:
            _, late = await asyncio.wait(self._tasks, timeout=patience)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
        await asyncio.gather(*self._removals)

    def _admit_soon(self) -> None:
        # Not at once: the replies and the Asks of this turn of the loop come before any halt.
        if not self._admission_due:
            self._admission_due = True
            asyncio.get_running_loop().call_soon(self._admit)

    def _admit(self) -> None:
        self._admission_due = False
        for queue in self.router.queues.values():
            while self._admit_round(queue):
                pass

    def _admit_round(self, queue: EndpointQueue) -> bool:
        """Offers each run one slot. True if there may be room for more."""
        taken, room = False, True
        for call in queue.heads():
            session, amount = call.session, call.worst.price
            if not session.account.fits(amount):
                if refusal := session.account.refusal(amount):
                    session.halt(refusal)
            # Nobody overtakes a call that has to wait, or small calls would starve a large one.
            elif room := room and queue.has_room(call):
                taken = True
                ticket = queue.take_slot(call)
                session.account.reserve(call, amount, time.monotonic())
                task = asyncio.create_task(self._use_slot(queue, call, ticket))
                self._tasks[task] = session.setup
                task.add_done_callback(self._tasks.pop)
        return taken and room

    async def _use_slot(self, queue: EndpointQueue, call: OpenCall, ticket: Ticket) -> None:
        session, again = call.session, False
        try:
            delay = await self._attempt(queue, call, ticket)
            if delay:
                # The slot stays taken, or the whole queue would run into the same fault.
                await self._back_off(session, delay)
            again = delay is not None and not session.halted.is_set()
        except Exception as error:
            session.halt(unrecorded(error))
        finally:
            queue.free_slot(call)
            self._admit_soon()
        if again:
            queue.add(call)
        else:
            self._close(call)

    async def _attempt(self, queue: EndpointQueue, call: OpenCall, ticket: Ticket) -> float | None:
        """Sends the call once and settles for it. Returns how long to wait, if it is to be tried again."""
        session, worst = call.session, call.worst.price
        run_id, record = session.owner.run_id, CallRecord(call.ask, call.key)
        price = Decimal(0)
        try:
            reservation = await session.reserve(record, worst)
            # From here the store counts the worst case, until it is told otherwise.
            price = worst
            if session.halted.is_set():
                queue.pace.correct(ticket, 0)
                await self._store.write(calls.settle_unanswered, reservation, run_id, record, False)
                price = Decimal(0)
                return None
            outcome = await queue.clients[session.setup].attempt(call.model, call.ask.question)
            if isinstance(outcome, Completion):
                price = await self._answered(queue, call, ticket, reservation, outcome)
                return None
            delay = await self._failed(queue, call, ticket, reservation, outcome)
            price = worst if outcome.billable else Decimal(0)
            return delay
        finally:
            session.account.settle(call, worst, price)
            self._on_settled(session)
            self._admit_soon()

    async def _answered(
        self, queue: EndpointQueue, call: OpenCall, ticket: Ticket, reservation: int, completion: Completion
    ) -> Decimal:
        session, entry = call.session, ledger_entry(queue.config_of(call.session), call, completion)
        price = call_price(call.model, entry.input_tokens, entry.output_tokens)
        queue.pace.answered()
        queue.breaker.answered(session)
        if completion.usage:
            queue.pace.correct(ticket, sum(completion.usage))
        record = CallRecord(call.ask, call.key)
        settling = self._store.write(
            calls.settle_answered, reservation, session.owner.run_id, record, entry, price, session.replicate
        )
        # The next call's reservation is queued behind this answer, so one commit can serve both. That call
        # is still sent only after the answer is on disk, and after any halt below.
        queue.free_slot(call)
        self._admit_soon()
        answer_id = await settling
        session.reply(Reply(id=call.ask.id, answer=priced_answer(call.model, answer_id, entry)))
        if message := overrun(call, entry, price):
            # A resume then risks one call, and not a whole wave.
            queue.pace.start_over()
            for user in (session, *queue.sessions()):
                if _would_end_alike(queue, session, user):
                    user.halt(_model_error(run_pb2.RUN_STATUS_PAUSED, message))
        return price

    async def _failed(
        self, queue: EndpointQueue, call: OpenCall, ticket: Ticket, reservation: int, fault: Fault
    ) -> float | None:
        session = call.session
        # Before the store is waited for, so that no call is admitted in ignorance of this.
        verdict = judge(queue, call, ticket, fault)
        if verdict.pause:
            for user in queue.sessions() if verdict.pauses_all else [session]:
                if queue.config_of(user).secrets == queue.config_of(session).secrets:
                    user.halt(verdict.pause)
        failure = verdict.failure
        record = CallRecord(call.ask, call.key, failure=failure)
        await self._store.write(
            calls.settle_unanswered, reservation, session.owner.run_id, record, fault.billable
        )
        if failure:
            session.reply(Reply(id=call.ask.id, failure=failure, written_off=call.attempts.billable > 0))
            sharers, call.sharers = call.sharers, []
            for sharer, ask in sharers:
                if not _would_end_alike(queue, session, sharer):
                    call.sharers.append((sharer, ask))
                elif not sharer.halted.is_set():
                    _fail_unsent(sharer, ask, call.key, failure)
        return verdict.delay

    async def _back_off(self, session: RunSession, seconds: float) -> None:
        session.throttled += 1
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await session.halted.wait()
        session.throttled -= 1

    def _close(self, call: OpenCall) -> None:
        """Its sharers ask again: they find its answer in the ledger, or else the first takes its place."""
        del self._open[call.key]
        for session, ask in call.sharers:
            try:
                self.ask(session, ask)
            except Exception as error:
                session.halt(unrecorded(error))


def _would_end_alike(queue: EndpointQueue, session: RunSession, other: RunSession) -> bool:
    """With another key, route or request, a call may do well where one of `session` did not."""
    client = queue.clients.get(other.setup)
    return client is not None and client.config == queue.config_of(session)


def _fail_unsent(session: RunSession, ask: Ask, key: str, failure: str) -> None:
    session.batch().add_call(CallRecord(ask, key, failure=failure))
    session.reply(Reply(id=ask.id, failure=failure))


def _model_error(status: run_pb2.RunStatus.ValueType, message: str) -> Stop:
    return Stop(status=status, reason=run_pb2.STOP_REASON_MODEL_ERROR, message=message)
