"""Runs every file's examples as they are, to learn which files can take a bug and what each one uses."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from planlang_bench.building.edits import Mutation
from planlang_bench.building.examples import Module
from planlang_bench.building.trials import HANGS, SEEDS, Lines, TrialResult, Trials

OnProgress = Callable[[str, int, int], None]
"""Is told a step's name, how much of it is done, and of how much."""

_LEAST_EXAMPLES = 3
_TOO_FEW = f"has fewer than {_LEAST_EXAMPLES} examples"


@dataclass(frozen=True)
class Survey:
    """`usual` has every file with examples. An example has passed there if it did with both seeds."""

    modules: Mapping[str, Module]
    usual: Mapping[str, TrialResult]
    ineligible: Mapping[str, str]

    @property
    def eligible(self) -> list[str]:
        return [path for path in self.modules if path not in self.ineligible]

    def users(self, path: str, edit: Mutation) -> Iterator[str]:
        """The other files whose examples run the edited function, the quickest first."""
        for other in sorted(self.usual, key=lambda other: self.usual[other].steps):
            if other != path and touches(self.usual[other].reached, path, edit):
                yield other


def touches(lines: Lines, path: str, edit: Mutation) -> bool:
    return any(line in edit.body for line in lines.get(path, ()))


def survey(sources: Mapping[str, str], paths: Sequence[str], trials: Trials, progress: OnProgress) -> Survey:
    def both_seeds(module: Module) -> TrialResult:
        first = trials.run(module)
        if first.trouble == HANGS or not first.passed:
            return first
        second = trials.run(module, SEEDS[1], usual=first)
        return replace(first, passed=first.passed & second.passed, trouble=first.trouble or second.trouble)

    modules = {path: module for path in paths if (module := Module.parse(path, sources[path]))}
    ineligible = {path: "can't be parsed by this Python" for path in paths if path not in modules}
    ineligible |= {path: _TOO_FEW for path, module in modules.items() if not module.examples}
    tried = [module for module in modules.values() if module.examples]
    usual = {}
    for module, outcome in zip(tried, trials.each(both_seeds, tried), strict=True):
        usual[module.path] = outcome
        if reason := _unfit(module, outcome):
            ineligible[module.path] = reason
        progress("Running the examples", len(usual), len(tried))
    return Survey(modules, usual, dict(sorted(ineligible.items())))


def _unfit(module: Module, outcome: TrialResult) -> str:
    if len(module.examples) < _LEAST_EXAMPLES:
        return _TOO_FEW
    if outcome.trouble:
        return "is too slow, or crashes" if outcome.trouble == HANGS else outcome.trouble
    return "has a failing example" if len(outcome.passed) < len(module.examples) else ""
