"""The text layer of a PDF, page by page, and which pages it fails to cover."""

import contextlib
import io
import logging
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from planlang_client.errors import InputError
from planlang_client.files.text import MAX_FILE_BYTES
from planlang_proto.memory import is_out_of_memory

if TYPE_CHECKING:
    from pypdf import PageObject

# A scanner may stamp a line or two on the picture of a page.
_STAMP_CHARACTERS = 200
# More drawing than a frame and a few rules may be letters that were turned into outlines.
_DECORATION_OPERATORS = 100
_NO_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]|/(?:g|c|glyph|cid)?\d{2,}(?=/)")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]")


class Page(NamedTuple):
    text: str
    fault: str = ""
    """Why `text` is not all that the page says."""


class BadPdf(Exception):
    """Carries the cause."""


def read_pages(data: bytes) -> list[Page]:
    """It stops after the page that takes the text past the limit on one file."""
    try:
        from pypdf import PdfReader
    except ImportError:
        advice = "install planlang again as you did before, with `[pdf]` after its name or path"
        raise InputError("MISSING_EXTRA", f"reading PDF needs the extra `pdf`: {advice}") from None
    with _complaints() as complaints:
        try:
            reader = PdfReader(io.BytesIO(data))
            # Many files are encrypted only to restrict editing, and open without a password.
            locked = reader.is_encrypted and not reader.decrypt("")
            pages = [] if locked else list(reader.pages)
            promised = 0 if locked else int(reader.root_object["/Pages"]["/Count"])  # type: ignore[index]
        except Exception as error:  # The library lets errors of every kind through.
            if is_out_of_memory(error):
                raise
            raise BadPdf(f"a damaged PDF: {str(error)[:100] or type(error).__name__}") from None
        if locked:
            raise BadPdf("an encrypted PDF: it needs a password")
        if len(pages) < max(promised, 1):
            raise BadPdf(f"a damaged PDF: only {len(pages)} of its {promised} pages can be found")
        read, room = [], MAX_FILE_BYTES
        for page in pages:
            read.append(_read(page, complaints))
            if (room := room - len(read[-1].text)) < 0:
                break
        return read


def _read(page: "PageObject", complaints: list[logging.LogRecord]) -> Page:
    drawing = _Drawing()
    complaints.clear()
    try:
        lines = [page.extract_text(visitor_operand_before=drawing.see), *_filled_in(page)]
        area, intact = abs(page.mediabox.width * page.mediabox.height), _is_intact(page)
    except Exception as error:
        if is_out_of_memory(error):
            raise
        return Page("", "damaged")
    text = "\n".join(lines).replace("\r\n", "\n").replace("\r", "\n").strip()
    size = len("".join(text.split()))
    if sum(map(len, _NO_CHARACTER.findall(text))) * 5 > size:
        return Page("", "in a font that gives no text")
    text = _CONTROL.sub(" ", text)
    if not intact or any(map(_is_loss, complaints)):
        return Page(text, "damaged")
    pictured = size < _STAMP_CHARACTERS and drawing.covered * 2 > area
    if pictured or (not size and (drawing.covered or drawing.operators > _DECORATION_OPERATORS)):
        return Page(text, "scanned, with no text layer")
    return Page(text)


class _Drawing:
    def __init__(self) -> None:
        self.operators = 0
        self.covered = 0.0
        """The area of its images, each of which is a unit square before it is scaled."""

    def see(self, operator: bytes, _: Any, scale: Sequence[float], __: Any) -> None:
        self.operators += 1
        if operator in (b"Do", b"INLINE IMAGE"):
            self.covered += abs(scale[0] * scale[3] - scale[1] * scale[2])


def _filled_in(page: "PageObject") -> Iterator[str]:
    """Form fields and typed notes lie on top of the page's own text."""
    for note in filter(None, (reference.get_object() for reference in page.annotations or ())):
        if note.get("/Subtype") == "/FreeText" and "/Contents" in note:
            yield str(note["/Contents"])
        elif note.get("/Subtype") == "/Widget" and (value := note.get_inherited("/V")):
            title = note.get_inherited("/TU") or note.get_inherited("/T", "Field")
            # A ticked box has a name for its value, and a signature a dictionary.
            yield f"{title}: {'(signed)' if isinstance(value, dict) else str(value).lstrip('/')}"


def _is_intact(page: Any) -> bool:
    """The library takes a page without its content or fonts for a blank one, and ignores a wrong checksum."""
    has_fonts = "/Resources" in page and "/Font" in page["/Resources"]
    if "/Contents" not in page:
        return not has_fonts
    contents = page["/Contents"]
    for part in contents if isinstance(contents, list) else [contents]:
        stream = part.get_object()
        if not has_fonts and re.search(rb"[)>\]]\s*T[jJ]\s", stream.get_data()):
            return False
        if stream.get("/Filter") in ("/FlateDecode", ["/FlateDecode"]) and stream._data:
            unpacker = zlib.decompressobj()
            unpacker.decompress(stream._data)
            if not unpacker.eof:
                return False
    return True


def _is_loss(complaint: logging.LogRecord) -> bool:
    """Most of the library's remarks are about harmless departures from the standard."""
    lost = re.search(r"not defined|Impossible to decode|skipped|PdfReadError", complaint.getMessage())
    return complaint.name == "pypdf.filters" or bool(lost)


@contextlib.contextmanager
def _complaints() -> Iterator[list[logging.LogRecord]]:
    """Collects what the library logs, which would otherwise go to the terminal."""
    records: list[logging.LogRecord] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            records.append(record)

    logger, collector = logging.getLogger("pypdf"), Collector()
    logger.addHandler(collector)
    try:
        yield records
    finally:
        logger.removeHandler(collector)
