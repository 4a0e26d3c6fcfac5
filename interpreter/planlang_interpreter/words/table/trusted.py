"""The words for a table, as the interpreter runs them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from planlang.work import Table
from planlang_interpreter.words.family import RunContext, Trusted
from planlang_interpreter.words.table.matching import RowSet, numbers_in


class TableRecorder:
    """Which rows `ask_each` was asked about, and what came of it. An answer outweighs a failure."""

    def __init__(self, context: RunContext) -> None:
        self._table, self._skipped = _table_of(context), context.skipped
        self._sources: dict[tuple[str | None, str], set[RowSet]] = {}
        self._answered: set[RowSet] = set()
        self._causes: dict[RowSet, str] = {}

    def notes(self) -> Mapping[str, Callable[..., None]]:
        return {"asked_about": self._asked_about}

    def summary(self, result: Any, ended: bool) -> dict[str, Any]:
        if not (self._answered or self._causes):
            return {}
        table = self._table
        answered = {number for rows in self._answered for number in numbers_in(table, rows)}
        causes = {number: cause for rows, cause in self._causes.items() for number in numbers_in(table, rows)}
        gaps = [number for number in range(len(table.rows)) if number not in answered]
        blank = {number for number in gaps if number not in causes and _is_blank(table.rows[number])}
        coverage = {
            "state": "tracked",
            "of": "row",
            "answered": len(answered),
            "failed": [{"path": f"row {n + 1}", "cause": causes[n]} for n in gaps if n in causes],
            "unread": [f"row {n + 1}" for n in gaps if n not in causes and n not in blank],
            "skipped": [
                *self._skipped,
                *({"path": f"row {n + 1}", "reason": "empty"} for n in sorted(blank)),
            ],
            "sources": sorted(self._listed_sources(), key=lambda source: (source["rows"], str(source))),
        }
        return {"coverage": coverage}

    def _listed_sources(self) -> Iterator[dict[str, Any]]:
        for (run, worker), behind in self._sources.items():
            if numbers := sorted({number + 1 for rows in behind for number in numbers_in(self._table, rows)}):
                earlier = {} if run == "" else {"run_id": run}
                yield {**earlier, "worker": worker or None, "rows": numbers}

    def _asked_about(
        self, answered: list[RowSet], failed: list[tuple[RowSet, str]], worker: str, run: str | None = ""
    ) -> None:
        """`run` is given for remembered answers: `None` if the run that got them is not in this home."""
        self._sources.setdefault((run, worker), set()).update(answered, (rows for rows, _ in failed))
        self._answered.update(answered)
        self._causes.update(failed)


def _is_blank(row: Sequence[object]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in row)


def _table_of(context: RunContext) -> Table:
    assert isinstance(context.work, Table)
    return context.work


def _values(context: RunContext) -> dict[str, Any]:
    table = _table_of(context)
    return {"rows": [dict(zip(table.columns, row, strict=True)) for row in table.rows]}


TABLE = Trusted(values=_values, recorder=TableRecorder)
