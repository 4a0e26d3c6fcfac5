"""Takes examples from the clean files too, so that a gap is no sign of a bug."""

import random
from collections.abc import Collection, Mapping

from planlang_bench.building.proof import MOST_FAILING, Proven
from planlang_bench.building.survey import Survey
from planlang_bench.building.trials import Trials

_MODELS, _TRIES = 5, 6


class Hider:
    def __init__(self, survey: Survey, trials: Trials, seed: int) -> None:
        self._survey, self._trials, self._seed = survey, trials, seed
        self._chosen: dict[tuple[str, int], Collection[int]] = {}

    def hidden(self, path: str, bugs: Mapping[str, Proven]) -> Collection[int]:
        """A buggy file's failing examples. A clean one loses the share that a buggy one of its size lost."""
        if path in bugs:
            return bugs[path].failed.keys()
        size = self._size(path)
        dice = random.Random(f"{self._seed} {path}")
        alike = sorted(sorted(bugs), key=lambda other: (abs(self._size(other) - size), dice.random()))
        model = dice.choice(alike[:_MODELS])
        share = len(bugs[model].failed) / self._size(model)
        count = max(1, min(round(share * size), int(MOST_FAILING * size)))
        if (path, count) not in self._chosen:
            self._chosen[path, count] = self._choose(path, count)
        return self._chosen[path, count]

    def _size(self, path: str) -> int:
        return len(self._survey.modules[path].examples)

    def _choose(self, path: str, count: int) -> Collection[int]:
        """As a bug would: examples that show a result, from few docstrings. The rest must still pass."""
        module, dice = self._survey.modules[path], random.Random(f"{self._seed} {path} {count}")
        examples = module.examples
        removable = [index for index, example in enumerate(examples) if example.lines]
        for attempt in range(_TRIES):
            turn = {example.docstring: dice.random() for example in examples}
            removable.sort(
                key=lambda i: (not examples[i].parsed.want, turn[examples[i].docstring], dice.random())
            )
            chosen = removable[: max(1, count - attempt // 2)]
            outcome = self._trials.run(module, without=chosen, usual=self._survey.usual[path])
            if not (outcome.failed or outcome.trouble):
                return chosen
        return ()
