"""Reads a table so that every line ends in a row, is skipped with a reason, or is named in an error."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from planlang_client.errors import InputError
from planlang_client.readers.delimited import read_delimited
from planlang_client.readers.grid import BadLine, Grid
from planlang_client.readers.json_lines import read_json_lines
from planlang_client.readers.text import read_text

MAX_TABLE_BYTES = 50_000_000
_READERS: dict[str, Callable[[str], Grid]] = {
    ".csv": partial(read_delimited, usual=","),
    ".tsv": partial(read_delimited, usual="\t"),
    ".jsonl": read_json_lines,
}


@dataclass(frozen=True)
class Table:
    """Rows under a header."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    """Each has one JSON value for each column."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """Why a line that holds something, such as "line 1", is no row."""


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _READERS and not path.is_dir()


def read_table(path: str | os.PathLike[str]) -> Table:
    """A .csv, .tsv or .jsonl file. The cells of the first two stay text."""
    given = Path(path)
    if given.suffix.lower() not in _READERS:
        raise InputError("NOT_A_TABLE", f"{given} is not a table: its name must end in {', '.join(_READERS)}")
    try:
        grid = _READERS[given.suffix.lower()](read_text(given, MAX_TABLE_BYTES))
    except BadLine as bad:
        raise InputError("BAD_TABLE", f"{given}, line {bad.line}: {bad.cause}") from None
    if not (grid.rows and grid.columns):
        raise InputError("EMPTY_WORK", f"{given} has no rows")
    return Table(grid.columns, grid.rows, {f"line {line}": why for line, why in grid.skipped.items()})
