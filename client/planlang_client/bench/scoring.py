"""Which findings count. Nothing here reads a file or calls a service."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from planlang_client.bench.key import Bug, Key

NEAR_LINES = 5
_BLOCK_LINES = 10


@dataclass(frozen=True, order=True)
class Finding:
    path: str
    function: str
    line: int


@dataclass(frozen=True)
class Score:
    """`found` holds ids, and `false` one finding for each place that has no bug."""

    bugs: tuple[Bug, ...]
    found: frozenset[str]
    false: tuple[Finding, ...]

    @property
    def recall(self) -> float:
        return len(self.found) / len(self.bugs)

    @property
    def precision(self) -> float | None:
        """None without findings."""
        counted = len(self.found) + len(self.false)
        return len(self.found) / counted if counted else None

    def of_kind(self, operator: str) -> "Score":
        """For recall only, since a false finding has no kind."""
        bugs = tuple(bug for bug in self.bugs if bug.operator == operator)
        return Score(bugs, self.found & {bug.id for bug in bugs}, ())


def score(key: Key, findings: Iterable[Finding]) -> Score:
    found: set[str] = set()
    false: dict[tuple[str, str, int], Finding] = {}
    for finding in sorted(Finding(key.path_meant(f.path), _bare(f.function), f.line) for f in findings):
        if bug := _nearest(key, finding):
            found.add(bug.id)
        else:
            false.setdefault(_place(finding), finding)
    return Score(key.bugs, frozenset(found), tuple(false.values()))


def _nearest(key: Key, finding: Finding) -> Bug | None:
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


def _place(finding: Finding) -> tuple[str, str, int]:
    """As in a plan's `dedupe`: the file and function, or else the file and a ten-line block."""
    return finding.path, finding.function, 0 if finding.function else (finding.line - 1) // _BLOCK_LINES
