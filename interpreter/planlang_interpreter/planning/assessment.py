"""Checking and rehearsing one plan."""

from planlang.checker import Checked, check
from planlang.compiler import compile_plan
from planlang_interpreter.execution.execution import PlanFailed
from planlang_interpreter.kernel_link.client import Kernel
from planlang_interpreter.planning.rehearsal import rehearse
from planlang_interpreter.planning.scene import context_of
from planlang_interpreter.text import sendable
from planlang_interpreter.words.family import Scene
from planlang_proto.v1.run_pb2 import Diagnostic, Quote, Severity

REHEARSAL_ERROR, REHEARSAL_LIMIT = "rehearsal-error", "rehearsal-limit"


async def assess(kernel: Kernel, scene: Scene, plan: str, replicate: int) -> Quote:
    """The quote has an estimate only if the plan is fit to run."""
    checked = check(plan, context_of(scene))
    quote = Quote(plan=plan, diagnostics=diagnostics_of(checked))
    if checked.ok:
        try:
            quote.estimate.CopyFrom(await rehearse(kernel, scene, compile_plan(checked), replicate))
        except PlanFailed as failure:
            quote.diagnostics.append(_diagnostic_of(failure))
    return quote


def diagnostics_of(checked: Checked) -> list[Diagnostic]:
    severities = {"error": Severity.SEVERITY_ERROR, "warning": Severity.SEVERITY_WARNING}
    return [
        Diagnostic(
            severity=severities[found.severity],
            code=found.code,
            line=found.line,
            column=found.column,
            message=sendable(found.message),
            help=sendable(found.help),
        )
        for found in checked.diagnostics
    ]


def errors_of(quote: Quote) -> list[Diagnostic]:
    return [found for found in quote.diagnostics if found.severity == Severity.SEVERITY_ERROR]


def _diagnostic_of(failure: PlanFailed) -> Diagnostic:
    return Diagnostic(
        severity=Severity.SEVERITY_ERROR,
        code=REHEARSAL_LIMIT if failure.at_limit else REHEARSAL_ERROR,
        line=failure.line or 1,
        column=1,
        message=sendable(f"in a rehearsal with made-up answers, {failure.message}"),
        help=(
            "do less work in the plan itself"
            if failure.at_limit
            else "make this line work for any answer that the schema allows, and for a failed worker"
        ),
    )
