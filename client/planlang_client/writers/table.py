"""Writes a table in the format that the file's name asks for. No text becomes a formula."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from planlang_client.errors import InputError
from planlang_client.writers.whole import check_writable, replacing

Rows = Iterable[Sequence[Any]]

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".xlsx")
# A spreadsheet may skip white space before the sign, and take a full-width sign for the plain one.
_FORMULA = re.compile(r"[\s\x00-\x1f\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20]")
# One that expects another separator starts a new cell in the middle of ours.
_INNER_FORMULA = re.compile(r'(?<=[,;\t\r\n])(?=[ "]*(?:=|[-+@][^\s\d]|[-+@][\d.]+[-+*/&|]))')


def check_table_path(path: Path) -> None:
    """For use before anything is spent."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError("CANNOT_WRITE", f"can't write {path}: its name must end in {', '.join(_SUFFIXES)}")
    check_writable(path)


def write_table(path: Path, columns: Sequence[str], rows: Rows, *, own: int = 0) -> None:
    """Cells are JSON values. In CSV and TSV, text that a spreadsheet would run gets a `'` before it.

    The first `own` columns are the user's, and are written as they are.
    """
    check_table_path(path)
    suffix = path.suffix.lower()
    with replacing(path) as file:
        if suffix == ".xlsx":
            from planlang_client.writers.workbook import write_workbook

            write_workbook(file, columns, rows)
        elif suffix == ".jsonl":
            _write_json_lines(file, columns, rows)
        else:
            _write_delimited(file, columns, rows, own, "," if suffix == ".csv" else "\t")


def _write_json_lines(file: BinaryIO, columns: Sequence[str], rows: Rows) -> None:
    for row in rows:
        text = json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False)
        file.write(text.encode(errors="backslashreplace") + b"\n")


def _write_delimited(file: BinaryIO, columns: Sequence[str], rows: Rows, own: int, separator: str) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", errors="backslashreplace", newline="")
    writer = csv.writer(text, delimiter=separator)
    for part in ([columns], rows):
        writer.writerows([*map(_text, row[:own]), *map(_guarded, row[own:])] for row in part)
    text.detach()


def _text(cell: Any) -> str:
    return "" if cell is None else cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)


def _guarded(cell: Any) -> str:
    text = _text(cell)
    if isinstance(cell, int | float):
        return text
    return "'" * bool(_FORMULA.match(text)) + _INNER_FORMULA.sub("'", text)
