"""Chooses the steps of the sample, and answers the others without leaving the sandbox."""

import marshal
from collections import Counter, deque
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from planlang_interpreter.rehearsal.sample import COPIED, SAMPLING, SMALL_JOB
from planlang_interpreter.rehearsal.sample.likeness import Comparer, Likeness
from planlang_interpreter.sandbox.messages import NOTE
from planlang_interpreter.sandbox.pipes import Pipes
from planlang_interpreter.sandbox.tasks import Outcome, Scheduler, Thunk

# Few, so that there are soon outcomes to copy, and they keep up with the inputs.
_OPEN_STEPS = 64
_RECENT_OUTCOMES = 64
# The sample thins out: the gap between its steps grows by one for every so many steps.
_STEPS_OF_A_KIND, _STEPS_OF_A_SIZE, _WIDEST_GAP = 48, 2, 250


class _Group:
    """Steps of one kind and size class."""

    def __init__(self) -> None:
        self.outcomes: deque[bytes] = deque(maxlen=_RECENT_OUTCOMES)
        self.steps = 0
        self.sampled_step = 0
        self.gap = 0
        self.copies = 0
        """Since the last sampled step."""


class SamplingScheduler(Scheduler):
    def __init__(self, pipes: Pipes, budget: Decimal, on_outcome: Callable[[], None]) -> None:
        super().__init__(pipes, budget, on_outcome)
        self._comparer = Comparer(pipes)
        self._groups: dict[Likeness, _Group] = {}
        self._of_kind: Counter[object] = Counter()

    def run(self, plan: Thunk) -> None:
        try:
            super().run(plan)
        finally:
            for group in self._groups.values():
                self._report(group)

    def outcome_of(self, word: str, arguments: dict[str, Any], line: int, phase: str) -> Outcome:
        is_large = self.thunks > SMALL_JOB or self.steps > SMALL_JOB
        if not (likeness := is_large and self._comparer.likeness(word, arguments, line, phase)):
            return super().outcome_of(word, arguments, line, phase)
        if not self._groups:
            self.pipes.send(NOTE, SAMPLING, {})
            self.max_open_steps = _OPEN_STEPS
        group = self._groups.get(likeness) or self._groups.setdefault(likeness, _Group())
        if group.copies < group.gap and group.outcomes:
            group.copies += 1
            copy: Outcome = marshal.loads(group.outcomes[(group.steps + group.copies) % len(group.outcomes)])
            if word == "scan" and copy[0]:
                self._comparer.move(copy[0], arguments["shard"])
            return copy

        self._report(group)
        self._of_kind[likeness.kind] += group.copies + 1
        group.steps += group.copies + 1
        gaps = self._of_kind[likeness.kind] // _STEPS_OF_A_KIND, group.steps // _STEPS_OF_A_SIZE, _WIDEST_GAP
        # Uneven, so that the sample doesn't fall in step with a pattern in the inputs.
        group.gap = min(gaps) - (min(gaps) > 2) * (hash((self.steps,)) % 3)
        group.sampled_step, group.copies = self.steps + 1, 0
        outcome = super().outcome_of(word, arguments, line, phase)
        group.outcomes.append(marshal.dumps(outcome))
        return outcome

    def _report(self, group: _Group) -> None:
        if group.copies:
            self.pipes.send(NOTE, COPIED, {"step": group.sampled_step, "times": group.copies})
