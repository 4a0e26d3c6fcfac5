"""Reads a table so that every line ends in a row, is skipped with a reason, or is named in an error."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from planlang_client.arguments import given_path
from planlang_client.errors import InputError
from planlang_client.files.delimited import read_delimited
from planlang_client.files.grid import BadLine, Grid
from planlang_client.files.json_lines import read_json_lines
from planlang_client.files.text import read_bytes, text_of
from planlang_client.signatures import explained

MAX_TABLE_BYTES = 200_000_000
_TEXT_READERS: dict[str, Callable[[str], Grid]] = {
    ".csv": partial(read_delimited, usual=","),
    ".tsv": partial(read_delimited, usual="\t"),
    ".jsonl": read_json_lines,
}
_SUFFIXES = (*_TEXT_READERS, ".xlsx")


@dataclass(frozen=True)
class Table:
    """Rows under a header."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    """Each has one JSON value for each column."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """Why a line that holds something, such as "line 1", is no row."""


def table_of(rows: Sequence[Mapping[str, Any]]) -> Table:
    """A key that a row lacks is None in it."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    if not columns:
        raise InputError("BAD_TABLE", "a table needs columns: for one without rows, give Table(columns, [])")
    return Table(columns, [[row.get(column) for column in columns] for row in rows])


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not path.is_dir()


@explained
def read_table(path: str | os.PathLike[str]) -> Table:
    """A .csv, .tsv, .jsonl or .xlsx file. Only in JSON Lines are cells anything but text."""
    grid = read_grid(given_path(path))
    return Table(grid.columns, grid.rows, grid.skipped)


def read_grid(path: Path, sheet: str | None = None) -> Grid:
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError("NOT_A_TABLE", f"{path} is not a table: its name must end in {', '.join(_SUFFIXES)}")
    if sheet and suffix != ".xlsx":
        raise InputError("BAD_USAGE", f"{path} has no sheets: only an .xlsx file does")
    data = read_bytes(path, MAX_TABLE_BYTES, "Split it, or leave out the columns that the job does not need")
    grid = _from_workbook(path, data, sheet) if suffix == ".xlsx" else _from_text(path, data, suffix)
    if not (grid.rows and grid.columns):
        raise InputError("EMPTY_WORK", f"{path} has no rows")
    return grid


def _from_text(path: Path, data: bytes, suffix: str) -> Grid:
    if data.startswith(b"PK\x03\x04"):
        raise InputError("NOT_TEXT", f"{path} is not a text file. If it is a workbook, name it .xlsx")
    text = text_of(path, data)
    try:
        grid = _TEXT_READERS[suffix](text)
    except BadLine as bad:
        raise InputError("BAD_TABLE", f"{path}, line {bad.line}: {bad.cause}") from None
    return replace(grid, plain_utf8=data.startswith(text.encode(errors="replace")))


def _from_workbook(path: Path, data: bytes, sheet: str | None) -> Grid:
    from planlang_client.files.workbook import BadWorkbook, read_workbook  # Its library loads slowly.

    try:
        return read_workbook(data, sheet)
    except BadLine as bad:
        raise InputError("BAD_TABLE", f"{path}, row {bad.line}: {bad.cause}") from None
    except BadWorkbook as bad:
        raise InputError("BAD_TABLE", f"{path}: {bad}") from None
