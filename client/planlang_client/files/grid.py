"""What the reader of one table format gives, or raises."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple


class Typed(NamedTuple):
    """A spreadsheet's number, date or truth value."""

    value: Any
    number_format: str


@dataclass(frozen=True)
class Grid:
    """A table, and what it takes to write its rows back as they were."""

    columns: list[str]
    rows: list[list[Any]]
    """JSON values."""
    skipped: dict[str, str]
    """Reasons, by place, such as "line 1"."""
    cells: list[list[Any]] | None = None
    """The rows as they were saved, if that differs: with their own line breaks, or `Typed`."""
    lines: list[str] | None = None
    """The rows of JSON Lines as they were saved."""
    separator: str = ","
    plain_utf8: bool = True

    def only(self, places: Sequence[int]) -> "Grid":
        def picked(rows: list[Any] | None) -> Any:
            return rows and [rows[place] for place in places]

        return replace(self, rows=picked(self.rows), cells=picked(self.cells), lines=picked(self.lines))


def cell_text(value: Any) -> str:
    """A JSON value as a cell that holds only text."""
    return "" if value is None else value if isinstance(value, str) else _json(value)


def _json(value: Any) -> str:
    """A program's own rows may also hold dates, decimals and the like."""
    if not isinstance(value, bool | int | float | list | tuple | dict):
        return str(value)
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except TypeError:  # A key that JSON can't have.
        return str(value)


class BadLine(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, cause)
        self.line, self.cause = line, cause
