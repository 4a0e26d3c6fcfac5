"""Getting a run its quote, from the client's plan, a kept plan, the lead, or the fallback."""

import hashlib
import json
from decimal import Decimal

from planlang_interpreter.kernel_link.client import Kernel
from planlang_interpreter.kernel_link.drive import Drive
from planlang_interpreter.planning.assessment import assess
from planlang_interpreter.planning.gate import refusal
from planlang_interpreter.planning.lead import write_plan
from planlang_interpreter.planning.scout import fact_sheet
from planlang_interpreter.words.family import Scene
from planlang_interpreter.workers.conversation import Conversation, WorkerFailed
from planlang_interpreter.workers.crew import ended, in_journal
from planlang_proto.v1.kernel_pb2 import LoadKeptPlanRequest
from planlang_proto.v1.run_pb2 import PlanOrigin, Quote, Run, StopReason, Worker, WorkerStatus


class Quoting:
    def __init__(self, kernel: Kernel, drive: Drive, scene: Scene) -> None:
        self._kernel, self._drive, self._scene = kernel, drive, scene
        self._order = drive.run.order

    async def set_quote(self) -> None:
        """Raises `WorkerFailed` if the lead gives no plan and there is none to fall back on."""
        if self._order.plan:
            return self._drive.set_quote(
                await self._assess(self._order.plan, PlanOrigin.PLAN_ORIGIN_CLIENT), ""
            )

        key = _keeping_key(self._drive.run, self._scene)
        kept = await self._kernel.stub.LoadKeptPlan(LoadKeptPlanRequest(key=key))
        if kept.plan and not self._order.replan:
            by_lead = kept.origin == PlanOrigin.PLAN_ORIGIN_LEAD
            quote = await self._assess(kept.plan, PlanOrigin.PLAN_ORIGIN_KEPT if by_lead else kept.origin)
            return self._drive.set_quote(quote, "")

        facts = self._order.fact_sheet or await fact_sheet(self._kernel, self._scene)
        quote, answered = await self._from_lead(facts)
        quote.fact_sheet = facts
        keep = answered and not refusal(quote, self._scene, Decimal(0))
        return self._drive.set_quote(quote, key if keep else "")

    async def _from_lead(self, facts: str) -> tuple[Quote, bool]:
        """And whether the lead answered. If not, the next run should ask it again."""
        answered = True
        drive, order = self._drive, self._order
        started = WorkerStatus.WORKER_STATUS_STARTED
        worker = Worker(id=in_journal("lead", drive.run.journal), word="lead", model="lead", status=started)
        worker.label, worker.phase = "write the plan", "Plan"
        drive.announce(worker)
        afresh = order.replan or drive.run.journal > 1
        conversation = Conversation(drive, worker, 0, drive.last_answer_id if afresh else 0)
        try:
            quote, problem = await write_plan(conversation, self._scene, order.job, facts, self._assess)
        except WorkerFailed as failure:
            answered = failure.reason == StopReason.STOP_REASON_INVALID_OUTPUT
            if not order.fallback_plan:
                drive.announce(ended(conversation, failure.message))
                raise
            quote, problem = Quote(), failure.message
        drive.announce(ended(conversation, problem))
        if problem and order.fallback_plan:
            drive.log(f"The lead wrote no acceptable plan: {problem}", "fallback")
            return await self._assess(order.fallback_plan, PlanOrigin.PLAN_ORIGIN_FALLBACK), answered
        return quote, answered

    async def _assess(self, plan: str, origin: PlanOrigin.ValueType = PlanOrigin.PLAN_ORIGIN_LEAD) -> Quote:
        order = self._order
        # A replay has no money to protect. A lead must still hear all that it heard when it was recorded.
        rehearsed = not (order.replay and order.plan)
        quote = await assess(self._kernel, self._scene, plan, order.replicate, order.replay, rehearsed)
        quote.origin = origin
        return quote


def _keeping_key(run: Run, scene: Scene) -> str:
    """A new plan would pay for everything again, so the work's content and the budget are no part of this."""
    order = run.order
    models = {role: [m.endpoint_identity, m.name, m.params_json] for role, m in run.settings.models.items()}
    kind = scene.work.kind if scene.work else None
    identity = [order.job, order.project or order.work_id, kind, models, order.replicate, sorted(scene.args)]
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
