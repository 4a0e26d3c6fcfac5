"""The gate: whether a quoted plan is refused, held for a person, or may run."""

from decimal import Decimal

from planlang_interpreter.planning.assessment import REHEARSAL_LIMIT, errors_of
from planlang_interpreter.words.family import Scene
from planlang_proto.amounts import amount_text
from planlang_proto.v1.kernel_pb2 import Stop
from planlang_proto.v1.run_pb2 import PlanOrigin, Quote, RunStatus, StopReason


def automatic_limit(scene: Scene) -> Decimal:
    policy = scene.settings.policy
    return min(Decimal(policy.auto_approve_amount), Decimal(policy.auto_approve_share) * scene.budget)


def refusal(quote: Quote, scene: Scene, spent: Decimal) -> Stop | None:
    """`spent` is what the lead has cost."""
    refused = RunStatus.RUN_STATUS_REFUSED
    if errors := errors_of(quote):
        at_limit = errors[0].code == REHEARSAL_LIMIT
        reason = StopReason.STOP_REASON_RESOURCE_LIMIT if at_limit else StopReason.STOP_REASON_PLAN_ERROR
        more = f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""
        return Stop(
            status=refused, reason=reason, message=f"line {errors[0].line}: {errors[0].message}{more}"
        )
    if quote.origin == PlanOrigin.PLAN_ORIGIN_LEAD and not quote.estimate.agents:
        message = "the plan starts no worker, so it can't do the job"
        return Stop(status=refused, reason=StopReason.STOP_REASON_PLAN_ERROR, message=message)
    if spent + Decimal(quote.estimate.to_pay) > scene.budget:
        message = f"{_cost(quote, scene, spent)}, which is above the budget of {amount_text(scene.budget)}"
        return Stop(status=refused, reason=StopReason.STOP_REASON_MAX_COST, message=message)
    return None


def hold(quote: Quote, scene: Scene, spent: Decimal) -> Stop | None:
    """For a run that no person has approved."""
    limit, to_pay = automatic_limit(scene), Decimal(quote.estimate.to_pay)
    if not to_pay or spent + to_pay <= limit:
        return None
    message = f"{_cost(quote, scene, spent)}, which is above the automatic limit of {amount_text(limit)}"
    return Stop(status=RunStatus.RUN_STATUS_HELD, message=message)


def _cost(quote: Quote, scene: Scene, spent: Decimal) -> str:
    lead = f", after {amount_text(spent)} for the lead" if spent else ""
    return f"the plan is expected to cost {quote.estimate.to_pay} {scene.settings.unit}{lead}"
