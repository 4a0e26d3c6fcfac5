"""One choice of bugs and hidden examples: the copy that it gives, its key, and the tests of that copy."""

from collections.abc import Collection, Mapping
from functools import cached_property

from planlang_bench.building.examples import Module, without_lines
from planlang_bench.building.leaks import features, separation
from planlang_bench.building.proof import Proven
from planlang_bench.building.survey import OnProgress, Survey, touches
from planlang_bench.building.trials import SEEDS, Trials
from planlang_bench.key import BrokenExample, PlantedBug


class Draft:
    def __init__(self, survey: Survey, bugs: Mapping[str, Proven], hidden: Mapping[str, Collection[int]]):
        """`hidden` has every eligible file."""
        self._survey, self.bugs, self.hidden = survey, bugs, hidden
        self._gone = {path: survey.modules[path].lines_of(hidden[path]) for path in hidden}
        self.changed = {path: self._audited(path) for path in hidden}

    def _audited(self, path: str) -> Module:
        source = self._survey.modules[path].source
        edited = self.bugs[path].edit.applied(source) if path in self.bugs else source
        module = Module.parse(path, without_lines(edited, self._gone[path]))
        assert module, f"removing examples broke {path}"
        return module

    @cached_property
    def leaks(self) -> dict[str, float]:
        """Among the eligible files."""
        return self.separation_among(self.changed)

    def separation_among(self, paths: Collection[str]) -> dict[str, float]:
        measured = {path: features(self.changed.get(path) or self._survey.modules[path]) for path in paths}
        clean = [measured[path] for path in paths if path not in self.bugs]
        return separation([measured[path] for path in self.bugs], clean)

    def key(self) -> list[PlantedBug]:
        return [
            self._bug(f"B{number:02}", self.bugs[path]) for number, path in enumerate(sorted(self.bugs), 1)
        ]

    def _bug(self, name: str, bug: Proven) -> PlantedBug:
        module, edit = self._survey.modules[bug.path], bug.edit
        failing = [(module.examples[index].parsed, got) for index, got in sorted(bug.failed.items())]
        return PlantedBug(
            id=name,
            path=bug.path,
            function=edit.functions[-1],
            line=edit.line - sum(line < edit.line for line in self._gone[bug.path]),
            operator=edit.operator,
            enclosing=edit.functions[:-1],
            original=module.source.split("\n")[edit.line - 1],
            planted=edit.text,
            failures=tuple(
                BrokenExample(source=example.source.strip(), expected=example.want.strip(), got=got.strip())
                for example, got in failing
            ),
        )

    def spoiled(self, trials: Trials, progress: OnProgress) -> set[str]:
        """The files to give up, once `trials` has run the finished copy with all of its bugs at once."""
        paths = [path for path in self._survey.usual if path in self.changed or self._bugs_used_by(path)]
        spoiled: set[str] = set()
        for done, holds in enumerate(trials.each(lambda path: self._holds(path, trials), paths), 1):
            path = paths[done - 1]
            if not holds:
                spoiled |= self._bugs_used_by(path) or {path}
            progress("Testing the finished copy", done, len(paths))
        return spoiled

    def _bugs_used_by(self, path: str) -> set[str]:
        reached = self._survey.usual[path].reached
        return {bug.path for bug in self.bugs.values() if touches(reached, bug.path, bug.edit)}

    def _holds(self, path: str, trials: Trials) -> bool:
        """Its visible examples pass, and its hidden ones fail just as they did in the proof."""
        original, usual = self._survey.modules[path], self._survey.usual[path]
        visible = self.changed.get(path, original)
        due = set(range(len(visible.examples))) if path in self.changed else usual.passed
        if not all(due <= trials.run(visible, seed, usual=usual).passed for seed in SEEDS):
            return False
        return path not in self.bugs or trials.run(original, usual=usual).failed.keys() == set(
            self.hidden[path]
        )
