"""From texts back to the bytes of the user's files, and the diffs between those that `git apply` takes."""

import codecs
import re
from collections.abc import Iterator

from planlang.work import Original
from planlang_interpreter.words.scratch.line_matcher import LineMatcher

_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_NO_LINE_END = b"\n\\ No newline at end of file\n"


def saved_bytes(text: str | None, original: Original | None, edited: str | None) -> bytes | None:
    """A file as it is on disk, or would be with its edits. `None` if there is no such file."""
    original = original or Original()
    if edited is None or edited == text:
        return original.data if original.data is not None or text is None else encoded(text, original)
    if text is None or original.data is None:
        return encoded(edited, original)
    # Its line ends are mixed, or its encoding is damaged. The lines that were not edited stay as they are.
    saved, old, new = (
        _lines(original.data),
        _lines(encoded(text, original)),
        _lines(encoded(edited, original)),
    )
    if len(saved) != len(old):
        return b"".join(new)
    changes = LineMatcher(old, new, autojunk=False).get_opcodes()
    return b"".join(b"".join(saved[a:b] if kind == "equal" else new[c:d]) for kind, a, b, c, d in changes)


def encoded(text: str, original: Original, errors: str = "replace") -> bytes:
    return codecs.encode(text.replace("\n", "\r\n") if original.crlf else text, original.encoding, errors)


def unified_diff(path: str, old: bytes | None, new: bytes | None) -> str:
    """Bytes that are not UTF-8 come as lone surrogates."""
    if old == new:
        return ""
    before, after = (_quoted(f"{side}/{path}") for side in "ab")
    header = f"diff --git {before} {after}\n"
    if old is None or new is None:
        header += f"{'new' if old is None else 'deleted'} file mode 100644\n"
    source = b"/dev/null" if old is None else before.encode()
    target = b"/dev/null" if new is None else after.encode()
    if lines := list(_hunks(_lines(old or b""), _lines(new or b""))):
        lines[:0] = b"--- %b\n" % source, b"+++ %b\n" % target
    body = b"".join(line if line.endswith(b"\n") else line + _NO_LINE_END for line in lines)
    return header + body.decode(errors="surrogateescape")


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    for changes in LineMatcher(old, new, autojunk=True).get_grouped_opcodes():
        first, last = changes[0], changes[-1]
        yield b"@@ -%b +%b @@\n" % (_range(first[1], last[2]), _range(first[3], last[4]))
        for kind, a, b, c, d in changes:
            yield from ((b" " if kind == "equal" else b"-") + line for line in old[a:b])
            yield from (b"+" + line for line in new[c:d] if kind != "equal")


def _range(start: int, end: int) -> bytes:
    """An empty range is named by the line before it."""
    return b"%d" % end if end == start + 1 else b"%d,%d" % (start + (end > start), end - start)


def _lines(data: bytes) -> list[bytes]:
    return _LINE.findall(data)


def _quoted(name: str) -> str:
    if not re.search(r'[\s"\\]', name):
        return name
    escaped = re.sub(r'[\x00-\x1f"\\]', lambda match: f"\\{ord(match[0]):03o}", name)
    return f'"{escaped}"'
