"""The three passes: with likely answers, with every worker failing, and with every answer at its largest."""

import asyncio
from dataclasses import replace
from types import CodeType
from typing import NamedTuple

from planlang.checker import Checked
from planlang.compiler import compile_plan
from planlang_interpreter.execution.execution import Execution, PlanFailed
from planlang_interpreter.execution.record import Record, worker_limit
from planlang_interpreter.kernel_link.client import Kernel
from planlang_interpreter.rehearsal.errors import RehearsalError
from planlang_interpreter.rehearsal.estimate import basis_notes, estimate_of
from planlang_interpreter.rehearsal.lookups import Lookups
from planlang_interpreter.rehearsal.model_stats import ModelHistory
from planlang_interpreter.rehearsal.scenarios import Failing, Largest, Scenario, Usual
from planlang_interpreter.rehearsal.stand_in_runner import FAILING_TESTS, StandInRunner
from planlang_interpreter.words.family import RunContext
from planlang_interpreter.words.registry import trusted_for
from planlang_interpreter.workers.models import Halted
from planlang_proto.v1.run_pb2 import Diagnostic, Estimate, Severity

# A plan may go past the worker limit, since the run only pauses there; its rehearsal must still end.
_LIMIT_FACTOR = 10
_MOST_AT_LARGEST = 2000


class _Ending(NamedTuple):
    error: RehearsalError | None
    capped: bool


async def rehearse(
    kernel: Kernel, context: RunContext, checked: Checked, replicate: int
) -> tuple[Estimate | None, list[Diagnostic]]:
    """There is no estimate if one of the diagnostics is an error."""
    assert checked.tree
    code, limit, histories = compile_plan(checked), worker_limit(context), await _histories(kernel, context)
    usual = Usual(context, histories, Lookups(kernel, replicate))

    async def once_missed(scenario: Scenario, cap: int) -> _Ending:
        # If the ledger holds every answer, the run can go only one way.
        await usual.missed.wait()
        return await _play(context, code, scenario, cap)

    others = [
        asyncio.create_task(once_missed(Failing(context, histories), limit)),
        asyncio.create_task(once_missed(Largest(context, histories), min(limit, _MOST_AT_LARGEST))),
    ]
    try:
        ending = await _play(context, code, usual, limit * _LIMIT_FACTOR)
        endings = [ending, *(await asyncio.gather(*others) if usual.missed.is_set() else ())]
    finally:
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    # One diagnostic a line: an error before a warning, and else that of the earlier pass.
    by_line: dict[int, Diagnostic] = {}
    found = [error.diagnostic(checked.tree) for error, _ in endings if error]
    for diagnostic in sorted(found, key=lambda diagnostic: diagnostic.severity):
        by_line.setdefault(diagnostic.line, diagnostic)
    problems = list(by_line.values())
    if any(problem.severity == Severity.SEVERITY_ERROR for problem in problems):
        return None, problems

    estimate = estimate_of(usual, checked.cost)
    if ending.error:
        estimate.notes.append(
            f"This estimate is incomplete: line {ending.error.line} needs a real answer. It may be too low."
        )
    if ending.capped:
        estimate.notes.append(
            f"The rehearsal stopped at {limit * _LIMIT_FACTOR:,} workers, so the plan costs more."
        )
    if estimate.agents > limit:
        estimate.notes.append(f"The run will pause at the limit of {limit:,} workers.")
    if context.test_command:
        estimate.notes.append(
            f"No test runs before approval: this estimate assumes that {FAILING_TESTS} fail."
        )
    estimate.notes.extend(basis_notes(usual, context, histories))
    return estimate, problems


async def _histories(kernel: Kernel, context: RunContext) -> dict[str, ModelHistory]:
    """By alias. Aliases that share a model share its history."""
    words = [word for family in trusted_for(context.work) for word in family.steps]
    loaded: dict[tuple[str, str], ModelHistory] = {}
    by_alias = {}
    for alias, model in context.settings.models.items():
        name = model.endpoint_identity, model.name
        if name not in loaded:
            loaded[name] = ModelHistory(await kernel.observations(model, words))
        by_alias[alias] = loaded[name]
    return by_alias


class _FirstError(Record):
    """Keeps the first error only: one in a thunk leaves a `None` that often causes the later ones."""

    def __init__(self, context: RunContext, scenario: Scenario) -> None:
        super().__init__(context)
        self._scenario = scenario
        self.error: RehearsalError | None = None

    def add_thunk_error(self, message: str, line: int, phase: str) -> None:
        self.add_error(message, line, at_limit=False)

    def add_error(self, message: str, line: int, at_limit: bool) -> None:
        guesses = frozenset(self._scenario.state.guesses)
        self.error = self.error or RehearsalError(self._scenario, message, line, at_limit, guesses)


async def _play(context: RunContext, code: CodeType, scenario: Scenario, cap: int) -> _Ending:
    context = replace(context, runner=context.runner and StandInRunner(mends=isinstance(scenario, Usual)))
    first_error = _FirstError(context, scenario)
    try:
        await Execution(context, scenario.workers(cap), scenario, first_error).run(code)
    except Halted:
        return _Ending(first_error.error, capped=True)
    except PlanFailed as failure:
        first_error.add_error(failure.message, failure.line, failure.at_limit)
    return _Ending(first_error.error, capped=False)
