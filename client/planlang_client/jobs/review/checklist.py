"""Reads a checklist: a Markdown list, plain lines or a table. What is not a check is named."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from planlang_client.errors import InputError
from planlang_client.files.table import is_table, read_table
from planlang_client.files.text import read_text

_COLUMNS = ("check", "checks", "question", "questions", "requirement", "requirements")
_NOT_READ = (".json", ".yaml", ".yml", ".toml", ".xml", ".rtf", ".htm", ".html")
_LONGEST_CHECK = 2000
# What a word processor puts before an item, such as a bullet, `a)`, `(3)` or `1.2.`
_MARKER = re.compile(
    r"^([ \t]*)(?:[\u2022\u00b7\u25aa\u25cf\u25e6\u2013\u2014\u2610\u2611\uf0b7]\s?"
    r"|(?:\(?[A-Za-z]\)|\(\d+\)|\d+(?:\.\d+)+\.|\d+(?:\.\d+)+(?=\t)|\[[ xX]\])[ \t])[ \t]*",
    re.MULTILINE,
)
_FENCE = re.compile(r" *(```|~~~)")
_TASK_BOX = re.compile(r"^\[[ xX]\]\s*")


@dataclass(frozen=True)
class Checklist:
    checks: Sequence[str]
    skipped: Mapping[str, str]
    """Why something, such as "line 1", is no check."""


def read_checklist(path: Path) -> Checklist:
    if path.suffix.lower() in _NOT_READ:
        raise _bad(
            path, "is not in a format that is read. Write one check a line, a Markdown list, or a table"
        )
    if is_table(path):
        table = read_table(path)
        found, skipped = _column(path, table.columns, table.rows), dict(table.skipped)
    else:
        found, skipped = _from_text(path, read_text(path))
    return _checked(found, skipped, path)


def checklist_of(checks: Sequence[str]) -> Checklist:
    return _checked({f"item {number}": check for number, check in enumerate(checks, 1)}, {}, None)


def _checked(found: Mapping[str, str], skipped: dict[str, str], path: Path | None) -> Checklist:
    checks: dict[str, None] = {}
    for place, text in found.items():
        check = " ".join(_TASK_BOX.sub("", text).split())
        if len(check) > _LONGEST_CHECK:
            raise _bad(path, f"has a check of over {_LONGEST_CHECK:,} characters at {place}: split it")
        if not check or check in checks:
            skipped[place] = "a repeated check" if check else "empty"
        else:
            checks[check] = None
    if not checks:
        raise _bad(path, "has no checks" + ". Write one a line" * bool(path))
    return Checklist(list(checks), skipped)


def _from_text(path: Path, text: str) -> tuple[dict[str, str], dict[str, str]]:
    text = _MARKER.sub(r"\1- ", textwrap.dedent(text.replace("\u00a0", " ")))
    lines = text.split("\n")
    items: dict[str, str] = {}
    prose: dict[str, str] = {}
    headings: dict[str, str] = {}
    for block in SyntaxTreeNode(MarkdownIt().enable("table").parse(text)).children:
        first, end = block.map or (0, 0)
        if block.type in ("bullet_list", "ordered_list"):
            items |= {_place(item): _words(item) for item in block.children}
        elif block.type == "table":
            header, *rows = (row for part in block.children for row in part.children)
            names, *cells = ([_words(cell) for cell in row.children] for row in (header, *rows))
            items |= dict(zip(map(_place, rows), _column(path, names, cells).values(), strict=True))
        elif block.type == "heading":
            # An underline makes a heading of every line above it, though at most the last was meant as one.
            title = max(first, end - 2)
            prose |= {f"line {n + 1}": lines[n] for n in range(first, title)}
            headings[f"line {title + 1}"] = "a heading"
        elif block.type != "hr" and not lines[first].lstrip().startswith("<!--"):
            prose |= {
                f"line {n + 1}": lines[n]
                for n in range(first, end)
                if lines[n].strip() and not _FENCE.match(lines[n])
            }
    if not items:
        return prose, headings
    if len(prose) > len(items):
        raise _bad(
            path,
            f"has more plain lines than list items, the first at {next(iter(prose))}. "
            "Make each check an item, and put other text in a heading",
        )
    return items, headings | dict.fromkeys(prose, "text outside the list")


def _place(node: SyntaxTreeNode) -> str:
    return f"line {node.map[0] + 1}" if node.map else "a line"


def _words(node: SyntaxTreeNode) -> str:
    """An item's text as it was typed, with whatever is nested in it."""
    if node.type in ("inline", "code_block", "fence", "html_block"):
        return node.content
    if node.type in ("bullet_list", "ordered_list"):
        return " ".join(f"- {_words(item)}" for item in node.children)
    return " ".join(map(_words, node.children))


def _column(path: Path, names: Sequence[str], rows: Sequence[Sequence[object]]) -> dict[str, str]:
    # Even one column needs the name, or a table without a header would lose its first check.
    named = [index for index, name in enumerate(names) if name.strip(" *").casefold() in _COLUMNS]
    if len(named) != 1:
        has = ", ".join(repr(name[:40]) for name in names[:10])
        raise _bad(path, f"needs one column named check, question or requirement, and has {has}")
    return {f"row {number}": str(row[named[0]] or "") for number, row in enumerate(rows, 1)}


def _bad(path: Path | None, problem: str) -> InputError:
    return InputError(
        "BAD_CHECKLIST", f"the checklist {path} {problem}" if path else f"the checklist {problem}"
    )
