"""The three passes: with likely answers, with every worker failing, and with every answer at its largest."""

import asyncio
from dataclasses import replace
from types import CodeType
from typing import NamedTuple

from planlang.checker import Checked
from planlang.compiler import compile_plan
from planlang_interpreter.execution.execution import Execution, PlanFailed
from planlang_interpreter.execution.record import Record
from planlang_interpreter.kernel_link.client import Kernel
from planlang_interpreter.planning.rehearsal.estimate import basis_notes, estimate_of
from planlang_interpreter.planning.rehearsal.lookups import Lookups
from planlang_interpreter.planning.rehearsal.mishaps import Mishap
from planlang_interpreter.planning.rehearsal.pretend_runner import FAILING_TESTS, PretendRunner
from planlang_interpreter.planning.rehearsal.stages import Failing, Largest, Stage, Usual
from planlang_interpreter.planning.scene import worker_limit
from planlang_interpreter.words.family import Scene
from planlang_interpreter.words.registry import trusted_for
from planlang_interpreter.workers.habits import History
from planlang_interpreter.workers.models import Halted
from planlang_proto.v1.run_pb2 import Diagnostic, Estimate, Severity

# A plan may go past the worker limit, since the run only pauses there; its rehearsal must still end.
_LIMIT_FACTOR = 10
_MOST_AT_LARGEST = 2000


class _Ending(NamedTuple):
    mishap: Mishap | None
    capped: bool


async def rehearse(
    kernel: Kernel, scene: Scene, checked: Checked, replicate: int
) -> tuple[Estimate | None, list[Diagnostic]]:
    """There is no estimate if one of the diagnostics is an error."""
    assert checked.tree
    code, limit, histories = compile_plan(checked), worker_limit(scene), await _histories(kernel, scene)
    usual = Usual(scene, histories, Lookups(kernel, replicate))

    async def once_missed(stage: Stage, cap: int) -> _Ending:
        # If the ledger holds every answer, the run can go only one way.
        await usual.missed.wait()
        return await _play(scene, code, stage, cap)

    others = [
        asyncio.create_task(once_missed(Failing(scene, histories), limit)),
        asyncio.create_task(once_missed(Largest(scene, histories), min(limit, _MOST_AT_LARGEST))),
    ]
    try:
        ending = await _play(scene, code, usual, limit * _LIMIT_FACTOR)
        endings = [ending, *(await asyncio.gather(*others) if usual.missed.is_set() else ())]
    finally:
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    # One diagnostic a line: an error before a warning, and else that of the earlier pass.
    by_line: dict[int, Diagnostic] = {}
    found = [mishap.diagnostic(checked.tree) for mishap, _ in endings if mishap]
    for diagnostic in sorted(found, key=lambda diagnostic: diagnostic.severity):
        by_line.setdefault(diagnostic.line, diagnostic)
    problems = list(by_line.values())
    if any(problem.severity == Severity.SEVERITY_ERROR for problem in problems):
        return None, problems

    estimate = estimate_of(usual, checked.cost)
    if ending.mishap:
        estimate.notes.append(
            f"This estimate is incomplete: line {ending.mishap.line} needs a real answer. It may be too low."
        )
    if ending.capped:
        estimate.notes.append(
            f"The rehearsal stopped at {limit * _LIMIT_FACTOR:,} workers, so the plan costs more."
        )
    if estimate.agents > limit:
        estimate.notes.append(f"The run will pause at the limit of {limit:,} workers.")
    if scene.test_command:
        estimate.notes.append(
            f"No test runs before approval: this estimate assumes that {FAILING_TESTS} fail."
        )
    estimate.notes.extend(basis_notes(usual, scene, histories))
    return estimate, problems


async def _histories(kernel: Kernel, scene: Scene) -> dict[str, History]:
    """By role. Roles that share a model share its history."""
    words = [word for family in trusted_for(scene.work) for word in family.steps]
    loaded: dict[tuple[str, str], History] = {}
    by_role = {}
    for role, model in scene.settings.models.items():
        name = model.endpoint_identity, model.name
        by_role[role] = loaded[name] = loaded.get(name) or await kernel.history(model, words)
    return by_role


class _Witness(Record):
    """Keeps the first error only: one in a thunk leaves a `None` that often causes the later ones."""

    def __init__(self, scene: Scene, stage: Stage) -> None:
        super().__init__(scene)
        self._stage = stage
        self.mishap: Mishap | None = None

    def add_slip(self, message: str, line: int, phase: str) -> None:
        self.add_error(message, line, at_limit=False)

    def add_error(self, message: str, line: int, at_limit: bool) -> None:
        guesses = frozenset(self._stage.script.guesses)
        self.mishap = self.mishap or Mishap(self._stage, message, line, at_limit, guesses)


async def _play(scene: Scene, code: CodeType, stage: Stage, cap: int) -> _Ending:
    scene = replace(scene, runner=scene.runner and PretendRunner(mends=isinstance(stage, Usual)))
    witness = _Witness(scene, stage)
    try:
        await Execution(scene, stage.crew(cap), stage, witness).run(code)
    except Halted:
        return _Ending(witness.mishap, capped=True)
    except PlanFailed as failure:
        witness.add_error(failure.message, failure.line, failure.at_limit)
    return _Ending(witness.mishap, capped=False)
