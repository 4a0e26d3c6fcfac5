"""Which findings count. Nothing here reads a file or calls a service."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from planlang_bench.key import Key, PlantedBug

NEAR_LINES = 5
_BLOCK_LINES = 10

PlaceKey = tuple[str, str, int]


@dataclass(frozen=True, order=True)
class ReportedPlace:
    path: str
    function: str
    line: int


@dataclass(frozen=True)
class Score:
    """`found` holds ids, and `false` one finding for each place that has no bug."""

    bugs: tuple[PlantedBug, ...]
    found: frozenset[str]
    false: tuple[ReportedPlace, ...]

    @property
    def recall(self) -> float:
        return len(self.found) / len(self.bugs)

    @property
    def precision(self) -> float | None:
        return pooled_precision([self])

    def of_kind(self, operator: str) -> "Score":
        """For recall only, since a false finding has no kind."""
        bugs = tuple(bug for bug in self.bugs if bug.operator == operator)
        return Score(bugs, self.found & {bug.id for bug in bugs}, ())


def score(key: Key, findings: Iterable[ReportedPlace]) -> Score:
    found: set[str] = set()
    false: dict[PlaceKey, ReportedPlace] = {}
    for finding in sorted(ReportedPlace(key.path_meant(f.path), _bare(f.function), f.line) for f in findings):
        if bug := _nearest(key, finding):
            found.add(bug.id)
        else:
            false.setdefault(place_of(finding), finding)
    return Score(key.bugs, frozenset(found), tuple(false.values()))


def pooled_precision(runs: Sequence[Score]) -> float | None:
    """None without findings."""
    found, false = sum(len(run.found) for run in runs), sum(len(run.false) for run in runs)
    return found / (found + false) if found + false else None


def _nearest(key: Key, finding: ReportedPlace) -> PlantedBug | None:
    fitting = [
        bug
        for bug in key.bugs
        if bug.path == finding.path
        and finding.function in map(_bare, (bug.function, *bug.enclosing))
        and abs(bug.line - finding.line) <= NEAR_LINES
    ]
    return min(fitting, key=lambda bug: (abs(bug.line - finding.line), bug.line), default=None)


def _bare(function: str) -> str:
    """`pop`, from `Stack.pop`, `pop()` or `def pop(self):`."""
    names = re.findall(r"\w+", function.partition("(")[0])
    return names[-1] if names else ""


def place_of(finding: ReportedPlace) -> PlaceKey:
    """As in a plan's `dedupe`: the file and function, or else the file and a ten-line block."""
    return finding.path, finding.function, 0 if finding.function else (finding.line - 1) // _BLOCK_LINES
