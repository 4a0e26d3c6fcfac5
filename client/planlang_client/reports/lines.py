"""The only makers of styled text. Whatever they are given stays text: no escapes, and no Rich markup."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from planlang_client.reports.wording import inert, one_line

Piece = str | tuple[str, str]
"""Text, or text and its style."""

_PATHS_NAMED, _REASONS_LISTED = 8, 20
_STATUS_STYLES = {
    "completed": "green",
    "answered": "green",
    "fixed": "green",
    "running": "cyan",
    "started": "cyan",
    "refused": "red",
    "failed": "red",
}


def line(*pieces: Piece) -> Text:
    """One line, which a terminal may wrap at spaces."""
    text = Text()
    for piece in pieces:
        words, style = (piece, "") if isinstance(piece, str) else piece
        text.append(one_line(words), style)
    return text


def unbroken(*pieces: Piece) -> Text:
    """One line that gets no line breaks of ours, so that it can be copied."""
    text = line(*pieces)
    text.no_wrap = True
    return text


def heading(title: str, note: str = "") -> Text:
    return Text("\n") + line((title, "bold"), (f"  {note}" if note else "", "dim"))


def paragraphs(words: str, indent: int = 0, style: str = "") -> Iterator[Text]:
    for part in words.strip("\n").split("\n"):
        yield line(" " * indent, (part, style))


def verbatim(words: str) -> Text:
    return Text(inert(words), no_wrap=True)


def value_text(value: Any, *, indent: int | None = None) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=indent, ensure_ascii=False)


def status(name: str) -> Piece:
    return name, _STATUS_STYLES.get(name, "yellow")


def code(source: Sequence[str], path: str, *, first: int = 1, marked: int | None = None) -> Iterator[Text]:
    """Numbered lines, highlighted in the language of `path`."""
    from rich.syntax import Syntax

    plain = "\n".join(inert(row).expandtabs(4) for row in source)
    highlighted = Syntax(plain, Syntax.guess_lexer(path), theme="ansi_dark").highlight(plain)
    width = len(str(first + len(source) - 1))
    for number, row in zip(
        range(first, first + len(source)), highlighted.split(allow_blank=True), strict=False
    ):
        mark, style = (">", "bold red") if number == marked else (" ", "dim")
        yield unbroken((f"  {mark} {number:>{width}} | ", style)) + row


def table(header: Sequence[str], rows: Iterable[Sequence[Piece]], indent: int = 0) -> Iterator[Text]:
    cells = [[line((title, "dim")) for title in header], *([line(cell) for cell in row] for row in rows)]
    widths = [max(cell_len(cell.plain) for cell in column) for column in zip(*cells, strict=True)]
    for row in cells:
        text = unbroken(" " * indent)
        for cell, width in zip(row, widths, strict=True):
            text += cell + " " * (width + 2 - cell_len(cell.plain))
        text.rstrip()
        yield text


def paths_by_reason(reasons: Mapping[str, str], style: str = "dim") -> Iterator[Text]:
    """One line for each reason, the commonest first."""
    groups: dict[str, list[str]] = {}
    for path, reason in reasons.items():
        groups.setdefault(reason, []).append(path)
    ordered = sorted(groups.items(), key=lambda group: -len(group[1]))
    for reason, paths in ordered[:_REASONS_LISTED]:
        more = f" and {len(paths) - _PATHS_NAMED:,} more" if len(paths) > _PATHS_NAMED else ""
        yield line((f"  {reason}: ", style), ", ".join(paths[:_PATHS_NAMED]), more)
    yield from rest(ordered, _REASONS_LISTED)


def rest(items: Sequence[object], shown: int) -> Iterator[Text]:
    """The line that ends a list of which only the first `shown` items were printed."""
    if len(items) > shown:
        yield line((f"  and {len(items) - shown:,} more (--json lists them all)", "dim"))
