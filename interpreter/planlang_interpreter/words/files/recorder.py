"""The record of an audit: which lines were read, and what became of every finding."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from planlang_interpreter.words.family import RunContext
from planlang_interpreter.words.files.places import FindingDict, best_of_each_place, is_finding, place_key
from planlang_interpreter.words.files.reading import folder_of

Spans = list[tuple[str, int, int]]


class FilesRecorder:
    def __init__(self, context: RunContext) -> None:
        self._folder = folder_of(context)
        self._read: dict[str, set[tuple[int, int]]] = {}
        self._causes: dict[str, str] = {}
        self._found: list[FindingDict] = []
        self._overflow: list[FindingDict] = []
        self._misplaced: list[FindingDict] = []
        self._unverified: dict[str, FindingDict] = {}
        self._rejected: dict[str, FindingDict] = {}

    def notes(self) -> Mapping[str, Callable[..., None]]:
        return {"scanned": self._scanned, "unread": self._unread, "vote": self._voted}

    def summary(self, result: Any, ended: bool) -> dict[str, Any]:
        entries = {
            "unverified": _in_order(self._unverified.values()),
            "set_aside": _in_order([*self._misplaced, *self._left_out(result, ended)]),
            "overflow": _in_order(self._overflow),
        }
        return entries | ({"coverage": self._coverage()} if self._read or self._causes else {})

    def _scanned(
        self,
        spans: Spans,
        found: list[FindingDict],
        overflow: list[FindingDict],
        misplaced: list[FindingDict],
    ) -> None:
        for path, first, last in spans:
            self._read.setdefault(path, set()).add((first, last))
        self._found += found
        self._overflow += overflow
        self._misplaced += misplaced

    def _unread(self, spans: Spans, cause: str) -> None:
        self._causes |= {path: cause for path, _, _ in spans}

    def _voted(self, kept: list[str], unverified: list[FindingDict], rejected: list[FindingDict]) -> None:
        """A place's latest vote is the one that stands."""
        for key in [*kept, *map(place_key, unverified + rejected)]:
            self._unverified.pop(key, None)
            self._rejected.pop(key, None)
        self._unverified |= {place_key(finding): finding for finding in unverified}
        self._rejected |= {place_key(finding): finding for finding in rejected}

    def _left_out(self, result: Any, ended: bool) -> Iterator[FindingDict]:
        shown = {place_key(finding) for finding in _findings_in(result)} | self._unverified.keys()
        for key, finding in self._rejected.items():
            if key not in shown:
                yield {**finding, "why": "voted down"}
        shown |= self._rejected.keys()
        for finding in best_of_each_place(_in_order(self._found)) if ended else ():
            if place_key(finding) not in shown:
                yield {**finding, "why": "left out by the plan"}

    def _coverage(self) -> dict[str, Any]:
        gaps = [path for path in self._folder.paths if not self._wholly_read(path)]
        return {
            "state": "tracked",
            "answered": len(self._folder.paths) - len(gaps),
            "failed": [{"path": path, "cause": self._causes[path]} for path in gaps if path in self._causes],
            "unread": [path for path in gaps if path not in self._causes],
        }

    def _wholly_read(self, path: str) -> bool:
        reached = 0
        for first, last in sorted(self._read.get(path, ())):
            if first <= reached + 1:
                reached = max(reached, last)
        return reached >= self._folder.line_counts[path]


def _in_order(findings: Any) -> list[FindingDict]:
    """The record must not depend on which worker ended first."""
    return sorted(findings, key=lambda f: (f["file"], f["line"], str(f.get("source")), str(f.get("claim"))))


def _findings_in(value: Any) -> Iterator[FindingDict]:
    pending = [value]
    while pending:
        value = pending.pop()
        if is_finding(value):
            yield value
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
