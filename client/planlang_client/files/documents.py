"""Reads a folder of documents so that each one is read, or named with the cause."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath

from planlang.work.tokens import size_of
from planlang_client.files import skipping
from planlang_client.files.folder import (
    SMALLER_FOLDER,
    Skip,
    Work,
    check_size,
    read_each,
    read_source,
    without,
)
from planlang_client.files.pdf import BadPdf, Page, read_pages
from planlang_client.files.text import MAX_FILE_BYTES, path_name
from planlang_client.files.upload_limit import UploadLimit

_TEXT = (".txt", ".text", ".md", ".markdown", ".rst", ".adoc")
_OTHER_FORMATS = (
    *(".doc", ".docx", ".docm", ".odt", ".rtf", ".pages", ".wpd", ".ppt", ".pptx", ".odp", ".epub", ".xps"),
    *(".htm", ".html", ".eml", ".msg", ".tif", ".tiff"),
)
_MAX_PDF_BYTES = 200_000_000
# Shards are cut between lines, so a line must be much smaller than any context.
_LONGEST_LINE = 2000
_PAGES_NAMED = 10


@dataclass(frozen=True)
class Documents:
    work: Work
    places: Mapping[str, Sequence[str]]
    """Where a person finds each line of each text: "line 3", or "page 2"."""
    unread: Mapping[str, str]
    """Why a document has no text at all. These are among the work's skipped paths."""
    gaps: Mapping[str, str]
    """What is missing from a text."""


def read_documents(path: Path, own: Mapping[Path, str], limit: UploadLimit | None = None) -> Documents:
    """`own` gives the reason for leaving out each of the command's own files."""
    root = path.resolve()
    places: dict[str, list[str]] = {}
    gaps: dict[str, str] = {}
    size = 0

    def read(file: Path) -> tuple[str, None]:
        nonlocal size
        name = path_name(file.name if file == root else file.relative_to(root))
        if _is_pdf(file.name):
            pages = _pages(file)
            if missing := _missing(pages):
                gaps[name] = missing
            noun, passages = "page", [_wrapped(page.text) for page in pages]
        else:
            noun, passages = "line", list(map(_pieces, _text(file, named=file == root).split("\n")))
        numbered = ((f"{noun} {number}", len(lines)) for number, lines in enumerate(passages, 1))
        places[name] = [place for place, lines in numbered for _ in range(lines)]
        text = "\n".join(chain.from_iterable(passages)) + "\n"
        if limit and not any(file.is_relative_to(ours.resolve()) for ours in own):
            size += size_of(text)
            limit.check(size, f"the text of {path}", SMALLER_FOLDER)
        return text, None

    def measure(file: Path) -> tuple[str, None]:
        return "\n".join(_wrapped(_text(file, named=False))), None

    # A PDF's size says nothing of its text's, which is too slow to get twice.
    check_size(path, limit, measure, own=own, only=lambda name: not _is_pdf(name))
    work = without(read_each(path, read), path, own)
    ours = {path_name(file.resolve()) for file in own}
    unread = {
        name: reason
        for name, reason in work.skipped.items()
        if _is_lost(name, reason) and path_name(root / name) not in ours
    }
    return Documents(work, places, unread, {name: gap for name, gap in gaps.items() if name in work.files})


def _is_pdf(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() == ".pdf" and not _is_hidden(name)


def _text(file: Path, *, named: bool) -> str:
    """A file that the user named is read whatever its name."""
    suffix = file.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise Skip(f"a {suffix} file: save it as PDF or text")
    if not (named or (suffix in ("", *_TEXT) and not _is_hidden(file.name))):
        raise Skip("not a text, Markdown or PDF document")
    return read_source(file)[0].removesuffix("\n")


def _pages(file: Path) -> list[Page]:
    try:
        if not file.is_file():
            raise Skip("not a regular file")
        if file.stat().st_size > _MAX_PDF_BYTES:
            raise Skip(f"larger than {_MAX_PDF_BYTES // 1_000_000} MB")
        pages = read_pages(file.read_bytes())
    except OSError as error:
        raise Skip(f"unreadable: {error.strerror}") from None
    except BadPdf as bad:
        raise Skip(str(bad)) from None
    text = "\n".join(page.text for page in pages)
    if all(page.fault or not page.text for page in pages) and (faults := _faults(pages)):
        raise Skip(f"a PDF that is {' or '.join(faults)}")
    if len(text) > MAX_FILE_BYTES:
        raise Skip(f"its text is larger than {MAX_FILE_BYTES // 1_000_000} MB")
    if reason := skipping.content_reason(file.name, text):
        raise Skip(reason)
    return pages


def _faults(pages: Iterable[Page]) -> dict[str, list[int]]:
    faults: dict[str, list[int]] = {}
    for number, page in enumerate(pages, 1):
        if page.fault:
            faults.setdefault(page.fault, []).append(number)
    return faults


def _missing(pages: Iterable[Page]) -> str:
    said = []
    for fault, numbers in _faults(pages).items():
        listed = ", ".join(map(str, numbers[:_PAGES_NAMED])) + " and more" * (len(numbers) > _PAGES_NAMED)
        said.append(f"pages {listed} are {fault}" if len(numbers) > 1 else f"page {listed} is {fault}")
    return "; ".join(said)


def _wrapped(text: str) -> list[str]:
    return [piece for line in text.split("\n") for piece in _pieces(line)]


def _pieces(line: str) -> list[str]:
    if len(line) <= _LONGEST_LINE:
        return [line]
    return _Wrapper(_LONGEST_LINE, break_on_hyphens=False).wrap(line) or [""]


class _Wrapper(textwrap.TextWrapper):
    """Chinese has no spaces, so a whole text can be one word, whose rest the library copies for each line."""

    def _handle_long_word(self, reversed_chunks: list[str], line: list[str], used: int, width: int) -> None:
        super()._handle_long_word(reversed_chunks, line, used, width)
        rest = reversed_chunks[-1]
        pieces = [rest[start : start + width] for start in range(0, len(rest), width)]
        if all(map(str.strip, pieces)):
            reversed_chunks[-1:] = reversed(pieces)


def _is_hidden(name: str) -> bool:
    """Or the lock file that Word keeps beside an open document."""
    return bool(re.match(r"\.|~\$", PurePosixPath(name).name))


def _is_lost(name: str, reason: str) -> bool:
    """Whether somebody would expect this skipped entry to have been reviewed."""
    if reason == skipping.IGNORED or reason.endswith("read under that name") or _is_hidden(name):
        return False
    # A folder that can't be opened, or a link, may lead to any number of documents.
    if reason.startswith(("unreadable", "a link that leaves", "its name can't")):
        return True
    return PurePosixPath(name).suffix.lower() in (".pdf", *_TEXT, *_OTHER_FORMATS)
