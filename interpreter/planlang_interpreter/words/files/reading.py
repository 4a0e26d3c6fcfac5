"""The words that look at the folder, and start no worker."""

import re
import unicodedata

from planlang.work import Folder, LineSpan
from planlang_interpreter.words.family import Misuse, RunContext

_BROKEN_WORD = re.compile(r"(?<=[^\W\d_])-$")
# Quotation marks, dashes, invisible characters, the ellipsis and ligatures, as a model would type them.
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u00ad\u200b\u2060\ufeff", "")
    | {mark: unicodedata.normalize("NFKC", mark) for mark in "\u2026\ufb00\ufb01\ufb02\ufb03\ufb04"}
)


def folder_of(context: RunContext) -> Folder:
    assert isinstance(context.work, Folder), "these words exist only for a folder"
    return context.work


def span_of(folder: Folder, entry: str) -> LineSpan:
    span = folder.span(entry)
    if span is None:
        raise Misuse(f"the work has no file {entry[:200]!r}: use paths from `work` or entries from shards()")
    return span


def shards(context: RunContext, tokens: int, stable: bool) -> list[list[str]]:
    room = context.rates("worker").room
    return folder_of(context).shards(min(tokens, room or tokens), stable)


def render(context: RunContext, shard: list[str]) -> str:
    folder = folder_of(context)
    return "".join(folder.render(span_of(folder, entry)) for entry in shard)


def read(context: RunContext, path: str) -> str:
    folder = folder_of(context)
    if path in folder.texts:
        return folder.texts[path]
    span = span_of(folder, path)
    return "".join(line + "\n" for line in folder.lines(span.path)[span.first - 1 : span.last])


def locate(context: RunContext, path: str, quote: str) -> int | None:
    folder = folder_of(context)
    # A path here often comes from a model, so an unknown one is "not found" rather than an error.
    span, wanted = folder.span(path), _squeezed(quote)
    if span is None or not wanted:
        return None
    lines = [_squeezed(line) for line in folder.lines(span.path)[span.first - 1 : span.last]]
    # Whoever quotes a typeset page joins the words that were broken at a line's end.
    index = _line_of(wanted, lines) or _line_of(wanted, [_BROKEN_WORD.sub("", line) for line in lines])
    return index and span.first + index - 1


def _line_of(wanted: str, lines: list[str]) -> int | None:
    offset = "".join(lines).find(wanted)
    for number, line in enumerate(lines, 1):
        if 0 <= offset < len(line):
            return number
        offset -= len(line)
    return None


def _squeezed(text: str) -> str:
    plain = text if text.isascii() else unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY)
    return "".join(plain.split())
