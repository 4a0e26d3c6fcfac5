"""CSV and its relatives, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from planlang_client.readers.grid import BadLine, Grid

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=([^"\n])"?[,;\t ]*\n', re.IGNORECASE)
_SAMPLE_RECORDS = 200
_MOST_TITLE_LINES = 10


class _Record(NamedTuple):
    line: int
    cells: list[str]
    after_gap: bool

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def read_delimited(text: str, usual: str) -> Grid:
    """`usual` is the separator that the file's name suggests."""
    if declared := _DECLARED.match(text):
        text = "\n" + text[declared.end() :]
    # The limit is the whole process's.
    limit = csv.field_size_limit(max(len(text), csv.field_size_limit()))
    try:
        records = _all_records(text, declared[1] if declared else _separator(text, usual))
    finally:
        csv.field_size_limit(limit)
    if not records:
        return Grid([], [], {})
    start = _header_place(records)
    header, body = records[start], records[start + 1 :]
    skipped = {title.line: "above the header" for title in records[:start]}
    skipped |= {record.line: "repeats the header" for record in body if _repeats(record, header)}
    body = [record for record in body if record.line not in skipped]
    columns = _columns(header, body)
    needed = max(columns.values()) + 1
    for record in body:
        if len(record.cells) < needed or any(cell.strip() for cell in record.cells[len(header.cells) :]):
            raise _ragged(record, header)
    return Grid(list(columns), [[row.cells[place] for place in columns.values()] for row in body], skipped)


def _records(text: str, separator: str, **dialect: Any) -> Iterator[_Record]:
    """Without the blank ones."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, **{"strict": True, **dialect})
    line, after_gap = 1, False
    try:
        for cells in reader:
            if not (blank := not "".join(cells).strip()):
                yield _Record(line, cells, after_gap)
            line, after_gap = reader.line_num + 1, blank
    except csv.Error:
        cause = 'a quoted cell is not closed where it ends. Write a quote inside such a cell as ""'
        raise BadLine(line, cause) from None


def _all_records(text: str, separator: str) -> list[_Record]:
    first = next((record.cells for record in _records(text, separator, strict=False)), [])
    # A header typed as `id, text` shows that the space belongs to the separator.
    spaced = len(first) > 1 and all(cell.startswith(" ") for cell in first[1:])
    try:
        return list(_records(text, separator, skipinitialspace=spaced))
    except BadLine:
        if separator != "\t":
            raise
        # Many programs write tabs between cells and give quotes no meaning.
        return list(_records(text, separator, quoting=csv.QUOTE_NONE))


def _separator(text: str, usual: str) -> str:
    """The one that cuts the most records into the same number of cells."""

    def fit(separator: str) -> tuple[float, bool, int]:
        widths: list[int] = []
        with suppress(BadLine):
            records = _records(text, separator, strict=False)
            widths += (len(record.cells) for record in islice(records, _SAMPLE_RECORDS))
        width, times = Counter(widths or [1]).most_common(1)[0]
        share = times / len(widths) if width > 1 else 0.001 * (widths[:1] > [1])
        return share, separator == usual, width

    return max(_SEPARATORS, key=fit)


def _header_place(records: list[_Record]) -> int:
    """Lines that are plainly narrower than the table may stand above its header."""
    width = Counter(len(record.cells) for record in records[:_SAMPLE_RECORDS]).most_common(1)[0][0]
    used = max(record.filled for record in records[:_SAMPLE_RECORDS])
    for place, record in enumerate(records[: min(_MOST_TITLE_LINES, len(records) - 1)]):
        if len(record.cells) >= width and record.filled >= min(used, width):
            above = records[:place]
            lone = all(title.filled == 1 for title in above) and record.filled > 2
            set_off = record.after_gap and all(title.filled <= 2 for title in above)
            return place if lone or set_off else 0
    return 0


def _repeats(record: _Record, header: _Record) -> bool:
    return len(header.cells) > 1 and record.cells == header.cells


def _columns(header: _Record, body: list[_Record]) -> dict[str, int]:
    """Each column's place, by name. One with no name and no content is left out."""
    columns: dict[str, int] = {}
    for place, cell in enumerate(header.cells):
        name = cell.strip()
        if name in columns:
            cause = f"columns {columns[name] + 1} and {place + 1} are both named {name[:60]!r}. Rename one"
            raise BadLine(header.line, cause)
        if name:
            columns[name] = place
        elif any("".join(record.cells[place : place + 1]).strip() for record in body):
            cause = f"column {place + 1} has no name. Name it or, if this line is a title, remove the line"
            raise BadLine(header.line, cause)
    return columns


def _ragged(record: _Record, header: _Record) -> BadLine:
    have, want = len(record.cells), len(header.cells)
    advice = "Put quotes around a cell that holds the separator or a line break"
    if want == 1:
        advice += f" or, if line {header.line} is a title, remove it"
    cells = f"{have} cell{'s' * (have > 1)}"
    return BadLine(record.line, f"it has {cells}, and the header on line {header.line} has {want}. {advice}")
