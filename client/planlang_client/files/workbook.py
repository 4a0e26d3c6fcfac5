"""One sheet of an xlsx file. A plan gets its cells as text, as it would from a CSV file."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Any

from openpyxl import load_workbook

from planlang_client.files.grid import BadLine, Grid, Typed
from planlang_client.files.layout import SourceLine, lay_out
from planlang_client.files.text import CHUNK_BYTES, with_line_feeds
from planlang_proto.memory import is_out_of_memory

_MOST_UNPACKED_BYTES = 1_000_000_000
_OLD_OR_ENCRYPTED = b"\xd0\xcf\x11\xe0"
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_FORMULA_TAG = re.compile(rb"<(?:\w+:)?f[ >/]")
_LONGEST_TAG = 1000
# A format such as 00000 or 000\-00\-0000, which is how a spreadsheet shows leading zeros.
_PADDED = re.compile(r"[-0 ()/]*0[-0 ()/]*")


class BadWorkbook(Exception):
    pass


def read_workbook(data: bytes, sheet: str | None) -> Grid:
    """Without `sheet`, the largest visible one: the first is often a cover."""
    if data.startswith(_OLD_OR_ENCRYPTED):
        raise BadWorkbook("it has a password, or is in the old .xls format. Save it as a plain .xlsx file")
    try:
        # The library warns of styles and extensions that it drops, and raises whatever its parsers meet.
        with warnings.catch_warnings(action="ignore"):
            rows, others = _chosen_rows(data, sheet)
    except (BadLine, BadWorkbook):
        raise
    except Exception as error:
        if is_out_of_memory(error):
            raise
        cause = f"it is damaged, or is no xlsx file ({str(error)[:100]}). If it is CSV, name it .csv"
        raise BadWorkbook(cause) from None
    if not rows:
        return Grid([], [], {})
    # One stray cell far to the right must not widen every row. Two columns stay, to tell a table from a list.
    used = {place for cells in rows.values() for place, cell in enumerate(cells) if place < 2 or cell}
    kept = sorted(used)
    rows = {n: [cells[place] if place < len(cells) else None for place in kept] for n, cells in rows.items()}
    records = [
        SourceLine(n, list(map(_text, cells)), n > 1 and n - 1 not in rows) for n, cells in rows.items()
    ]
    _, columns, body, skipped = lay_out(records, "row", [place + 1 for place in kept])
    return Grid(
        list(columns),
        [[with_line_feeds(record.cells[place]) for place in columns.values()] for record in body],
        {f"row {number} of the sheet": why for number, why in skipped.items()} | others,
        cells=[[rows[record.line][place] for place in columns.values()] for record in body],
        plain_utf8=False,
    )


def _chosen_rows(data: bytes, wanted: str | None) -> tuple[dict[int, list[Any]], dict[str, str]]:
    """The rows that are not blank, by number, and why each other sheet is skipped."""
    has_formulas = _has_formulas(data)
    sheets = load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
    candidates = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    if wanted:
        candidates = [
            sheet for sheet in sheets if sheet.title.strip().casefold() == wanted.strip().casefold()
        ]
        if not candidates:
            raise BadWorkbook(f"it has no sheet {wanted!r}. It has: {', '.join(s.title for s in sheets)}")
    if not candidates:
        return {}, {}
    read = ((sheet, _filled_rows(sheet)) for sheet in candidates)
    sheet, rows = max(read, key=lambda pair: sum(map(len, pair[1].values())))
    if has_formulas:
        _check_computed(sheet, load_workbook(io.BytesIO(data), read_only=True)[sheet.title])
    others = (other.title for other in sheets if other is not sheet)
    return rows, {f"sheet {title}": f"only the sheet {sheet.title} is read" for title in others}


def _filled_rows(sheet: Any) -> dict[int, list[Any]]:
    return {number: cells for number, row in enumerate(_rows(sheet), 1) if (cells := _cells(row))}


def _has_formulas(data: bytes) -> bool:
    with zipfile.ZipFile(io.BytesIO(data)) as parts:
        if sum(part.file_size for part in parts.infolist()) > _MOST_UNPACKED_BYTES:
            advice = "Save the sheet that you need as CSV, or split it"
            raise BadWorkbook(f"it unpacks to more than {_MOST_UNPACKED_BYTES // 10**6:,} MB. {advice}")
        for name in (name for name in parts.namelist() if "sheet" in name):
            with parts.open(name) as part:
                text = b""
                while chunk := part.read(CHUNK_BYTES):
                    if _FORMULA_TAG.search(text := text[-_LONGEST_TAG:] + chunk):
                        return True
    return False


def _check_computed(values: Any, formulas: Any) -> None:
    """Programs that write formulas often store no value for them, and the cell would pass for empty."""
    for computed, written in zip(_rows(values), _rows(formulas), strict=True):
        for value, cell in zip(computed, written, strict=True):
            if cell.data_type == "f" and value.value is None and value.data_type == "n":
                cause = f"the formula in {cell.coordinate} has no value yet. Save the file from a spreadsheet"
                raise BadLine(cell.row, cause)


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # Some programs state a size that is too small.
    yield from sheet.iter_rows()


def _cells(row: Any) -> list[Any]:
    """Up to the last that is not blank."""
    cells = list(map(_saved, row))
    while cells and (cells[-1] is None or cells[-1] == ""):
        cells.pop()
    return cells if any(_text(cell).strip() for cell in cells) else []


def _saved(cell: Any) -> str | Typed | None:
    if isinstance(cell.value, str):
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), cell.value)
    return None if cell.value is None else Typed(cell.value, cell.number_format)


def _text(cell: str | Typed | None) -> str:
    match cell:
        case Typed(bool(value)):
            return str(value).upper()
        case Typed(datetime() as value):
            return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
        case Typed(date() | time() as value):
            return value.isoformat()
        case Typed(int() | float() as value, number_format):
            return _number(value, re.sub(r'[\\"]', "", number_format))
        case Typed(value):
            return str(value)
    return cell or ""


def _number(value: float, number_format: str) -> str:
    """With the zeros that its format adds, and never rounded to fit it."""
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    if re.fullmatch(r"0\.0+", number_format):
        padded = f"{value:.{len(number_format) - 2}f}"
        return padded if float(padded) == float(text) else text
    places = number_format.count("0")
    if _PADDED.fullmatch(number_format) and text.isdigit() and len(text) <= places:
        digits = iter(text.zfill(places))
        return "".join(next(digits) if mark == "0" else mark for mark in number_format)
    return text
