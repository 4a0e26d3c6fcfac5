"""What the reader of one table format gives, or raises."""

from typing import Any, NamedTuple


class Grid(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]
    skipped: dict[int, str]
    """Reasons, by line."""


class BadLine(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, cause)
        self.line, self.cause = line, cause
