"""A plan's diagnostics, laid out as compilers do, so that editors can jump to them."""

import unicodedata
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from planlang_client.reports.wording import inert, one_line

if TYPE_CHECKING:
    from planlang.diagnostics import Diagnostic as LocalDiagnostic
    from planlang_client._connection.types import Diagnostic

_AROUND_CARET = 100


def diagnostic_lines(
    path: str, source: str, diagnostics: "Iterable[Diagnostic | LocalDiagnostic]"
) -> Iterator[str]:
    rows = source.split("\n")
    for found in diagnostics:
        yield one_line(f"{path}:{found.line}:{found.column}: {found.severity}[{found.code}]: {found.message}")
        gutter = " " * len(str(found.line))
        if 1 <= found.line <= len(rows):
            row, at = rows[found.line - 1], max(found.column - 1, 0)
            start = max(at - _AROUND_CARET, 0)
            yield f"  {found.line} | {_shown(row[start : at + _AROUND_CARET])}"
            yield f"  {gutter} | {' ' * _width(_shown(row[start:at]))}^"
        if found.help:
            yield f"  {gutter} = help: " + inert(found.help).replace("\n", f"\n  {gutter}         ")


def _shown(source: str) -> str:
    return inert(source).expandtabs(4)


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(character) else 2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
    )
