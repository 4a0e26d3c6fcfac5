"""Proves that an edit is a bug, and that nothing left in sight shows it."""

import random
from collections.abc import Mapping
from dataclasses import dataclass

from planlang_bench.building.edits import Mutation, edits_of
from planlang_bench.building.survey import Survey, touches
from planlang_bench.building.trials import HANGS, SEEDS, Trials

MOST_FAILING = 0.4
_EDITS_TRIED = 8


@dataclass(frozen=True)
class Proven:
    """`failed` holds what each failing example gives."""

    path: str
    edit: Mutation
    failed: Mapping[int, str]


class Prover:
    """Its answer for a file and kind depends on the seed, and not on what it was asked before."""

    def __init__(self, survey: Survey, trials: Trials, seed: int) -> None:
        self._survey, self._trials, self._seed = survey, trials, seed
        self._proven: dict[tuple[str, str], Proven | None] = {}
        self.edits = {path: self._worth_trying(path) for path in survey.eligible}
        """By file and kind."""

    def bug(self, path: str, operator: str) -> Proven | None:
        if (path, operator) not in self._proven:
            edits = self.edits[path].get(operator, [])
            tried = random.Random(f"{self._seed} {path} {operator}").sample(edits, len(edits))[:_EDITS_TRIED]
            self._proven[path, operator] = next(filter(None, (self._prove(path, e) for e in tried)), None)
        return self._proven[path, operator]

    def _worth_trying(self, path: str) -> dict[str, list[Mutation]]:
        module, usual = self._survey.modules[path], self._survey.usual
        # No trial could show what an edit does to these.
        closed = [self._trials.run_at_start, *(o.reached for o in usual.values() if o.trouble == HANGS)]
        edits: dict[str, list[Mutation]] = {}
        for edit in edits_of(module.source, module.tree):
            runs = edit.line in usual[path].reached.get(path, ())
            if runs and not any(touches(lines, path, edit) for lines in closed):
                edits.setdefault(edit.operator, []).append(edit)
        return edits

    def _prove(self, path: str, edit: Mutation) -> Proven | None:
        module, usual, run = self._survey.modules[path], self._survey.usual[path], self._trials.run
        edited = path, edit.applied(module.source)
        first = run(module, edited=edited, usual=usual)
        failed = first.failed
        if first.trouble or not 0 < len(failed) <= MOST_FAILING * len(module.examples):
            return None
        if not all(module.examples[index].lines for index in failed):
            return None
        second = run(module, SEEDS[1], edited=edited, usual=usual)
        if second.trouble or second.failed.keys() != failed.keys():
            return None
        visible = run(module, edited=edited, without=failed, usual=usual)
        if visible.trouble or visible.failed:
            return None
        for other in self._survey.users(path, edit):
            before = self._survey.usual[other]
            if not before.passed <= run(self._survey.modules[other], edited=edited, usual=before).passed:
                return None
        return Proven(path, edit, failed)
