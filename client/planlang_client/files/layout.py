"""Finds the table among the lines of a file or sheet: its header, its rows, and what is neither."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from planlang_client.files.grid import BadLine

SAMPLE_RECORDS = 200
_MOST_TITLE_LINES = 10


class SourceLine(NamedTuple):
    """A line that is not blank."""

    line: int
    cells: list[str]
    after_gap: bool

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


class Layout(NamedTuple):
    header: SourceLine
    columns: dict[str, int]
    """Each column's place, by name."""
    body: list[SourceLine]
    skipped: dict[int, str]
    """Reasons, by line."""


def lay_out(records: list[SourceLine], noun: str, numbers: Sequence[int] = ()) -> Layout:
    """`noun` is what the format calls a line. `numbers` are the columns', if some were left out."""
    start = _header_place(records)
    header, body = records[start], records[start + 1 :]
    skipped = {title.line: "above the header" for title in records[:start]}
    skipped |= {record.line: "repeats the header" for record in body if _repeats(record, header)}
    body = [record for record in body if record.line not in skipped]
    columns = _columns(header, body, noun, numbers or range(1, len(header.cells) + 1))
    return Layout(header, columns, body, skipped)


def _header_place(records: list[SourceLine]) -> int:
    """Lines that are plainly narrower than the table may stand above its header."""
    width = Counter(len(record.cells) for record in records[:SAMPLE_RECORDS]).most_common(1)[0][0]
    used = max(record.filled for record in records[:SAMPLE_RECORDS])
    for place, record in enumerate(records[: min(_MOST_TITLE_LINES, len(records) - 1)]):
        if len(record.cells) >= width and record.filled >= min(used, width):
            above = records[:place]
            lone = all(title.filled == 1 for title in above) and record.filled > 2
            set_off = record.after_gap and all(title.filled <= 2 for title in above)
            return place if lone or set_off else 0
    return 0


def _repeats(record: SourceLine, header: SourceLine) -> bool:
    return len(header.cells) > 1 and record.cells == header.cells


def _columns(header: SourceLine, body: list[SourceLine], noun: str, numbers: Sequence[int]) -> dict[str, int]:
    """One with no name and no content is left out."""
    columns: dict[str, int] = {}
    unnamed = not all(map(str.strip, header.cells))
    filled = {place for record in body if unnamed for place, cell in enumerate(record.cells) if cell.strip()}
    for place, cell in enumerate(header.cells):
        name = cell.strip()
        if name in columns:
            both = f"{numbers[columns[name]]} and {numbers[place]}"
            cause = f"columns {both} are both named {name[:60]!r}. Rename one"
            raise BadLine(header.line, cause)
        if name:
            columns[name] = place
        elif place in filled:
            cause = f"column {numbers[place]} has no name. Name it or, if this {noun} is a title, remove it"
            raise BadLine(header.line, cause)
    return columns
