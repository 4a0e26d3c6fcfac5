"""Bytes to text, whichever editor saved them."""

import codecs
import io
import os
import re
from collections.abc import Callable
from pathlib import Path

from planlang_client.errors import InputError

MAX_FILE_BYTES = 10_000_000
CHUNK_BYTES = 1024 * 1024

# UTF-32 comes first, since its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_SAMPLE = 8192
_CONTROL = re.compile(r"[\x00-\x07\x0e-\x19\x1c-\x1f]")
_ASCII = bytes(range(32, 127)) + b"\t\r\n"
# Python's and Emacs's `coding:`, XML's `encoding=`, and the `charset` of HTML and CSS.
_COOKIE = re.compile(rb"(?m)^[ \t]*(?:[#<@;%]|/[/*]|--).*?(?:coding[:=]|charset[= ])[ \t\"']*([-\w.]+)")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# What other scripts look like when they are read as cp1252.
_NOT_WESTERN = re.compile(r"[^\x00-\x7f]{3,}|[ƒˆ‡\ufffd].?|[¹³¼¾¥£¿±][a-z]|[a-z][ŽŠŸŒ]")
LEGACY_ENCODINGS = (
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949", "big5", "euc_jp", "koi8_r", "cp866"),
    *("cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "iso8859_2", "mac_roman", "cp850"),
)


def decode(data: bytes) -> str | None:
    """The text with "\\n" line ends, or None if the data is binary."""
    text = _text(data)
    return text and with_line_feeds(text)


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """A file that the user named, such as a plan. It may be a pipe."""
    return with_line_feeds(text_of(path, read_bytes(path, limit)))


def read_bytes(path: Path, limit: int, advice: str = "Check that it is the right file") -> bytes:
    def check(size: int) -> None:
        if size > limit:
            raise InputError("FILE_TOO_LARGE", f"{path} is larger than {limit // 1_000_000} MB. {advice}")

    return read_checked(path, check)


def read_checked(path: Path, check: Callable[[int], None]) -> bytes:
    """`check` raises for a size that is too large. A pipe's or a device's is known only as it is read."""
    try:
        with path.open("rb") as file, io.BytesIO() as data:
            check(os.fstat(file.fileno()).st_size)
            while data.write(file.read(CHUNK_BYTES)):
                check(data.tell())
            return data.getvalue()
    except OSError as error:
        raise unreadable(path, error) from None


def text_of(path: Path, data: bytes) -> str:
    """With its own line ends."""
    text = _text(data)
    if text is None:
        raise InputError("NOT_TEXT", f"{path} is not a text file")
    return text


def unreadable(path: Path, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError("NO_SUCH_PATH", f"{path} does not exist")
    return InputError("UNREADABLE_PATH", f"can't read {path}: {error.strerror}")


def path_name(path: str | Path) -> str:
    """A path as one line of valid text: control characters and bytes that aren't UTF-8 become `\\xNN`."""
    name = os.fsencode(path).decode("utf-8", "backslashreplace")
    return re.sub(r"[\x00-\x1f\x7f]", lambda match: f"\\x{ord(match[0]):02x}", name)


def _text(data: bytes) -> str | None:
    text = _characters(data)
    # DOS editors end a file with Ctrl-Z.
    return None if text is None or _has_many_controls(text) else text.removesuffix("\x1a")


def _characters(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data[len(mark) :].decode(encoding, "replace").lstrip("\ufeff")
    if data.startswith(b"%PDF-"):
        return None
    if b"\0" in data and (wide := _unmarked_wide(data)) is not None:
        return wide
    try:
        return data.decode()
    except UnicodeDecodeError:
        if b"\0" in data or _has_many_controls(data[:_SAMPLE].decode("latin-1")):
            return None
        return _declared(data) or _damaged_utf8(data) or _guessed(data)


def _has_many_controls(text: str) -> bool:
    sample = text[:_SAMPLE]
    return len(_CONTROL.findall(sample)) * 50 > len(sample)


def _unmarked_wide(data: bytes) -> str | None:
    """UTF-16 or UTF-32 without a mark: in the right one, source code is largely printable ASCII."""
    for _, encoding in _MARKS[:-1]:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        sample = text[:_SAMPLE]
        if len(re.findall(r"[ -~\t\r\n]", sample)) * 2 > len(sample) and not _has_many_controls(sample):
            return text
    return None


def _declared(data: bytes) -> str | None:
    cookie = _COOKIE.search(b"\n".join(data[:1024].splitlines()[:5]))
    if cookie is None:
        return None
    try:
        encoding = codecs.lookup(cookie[1].decode()).name
        # A cookie that was readable as ASCII can't mean UTF-16, nor one of Python's escape codecs.
        if "escape" in encoding or _ASCII.decode(encoding) != _ASCII.decode():
            return None
        return data.decode(encoding)
    except (LookupError, ValueError):
        return None


def _damaged_utf8(data: bytes) -> str | None:
    """UTF-8 into which a few Windows bytes were pasted."""
    text = data.decode(errors="surrogateescape")
    stray = re.compile(r"[\udc80-\udcff]")
    if len(stray.findall(text)) * 4 > len(_NOT_ASCII.findall(text)):
        return None
    return stray.sub(lambda match: bytes([ord(match[0]) - 0xDC00]).decode("cp1252", "replace"), text)


def _guessed(data: bytes) -> str:
    """Detectors go wrong on a few accents among much code, so cp1252 stands unless it reads badly."""
    western = data.decode("cp1252", "replace")
    if sum(map(len, _NOT_WESTERN.findall(western))) * 4 <= len(_NOT_ASCII.findall(western)):
        return western

    from charset_normalizer import from_bytes

    telling = b"\n".join(line for line in data.splitlines() if not line.isascii())
    matches = list(from_bytes(telling, cp_isolation=list(LEGACY_ENCODINGS), preemptive_behaviour=False))
    if not matches:
        return western
    best = matches[0]
    tied = [match for match in matches if (match.chaos, match.coherence) == (best.chaos, best.coherence)]
    names = {name for match in tied for name in match.could_be_from_charset}
    return data.decode(next((name for name in LEGACY_ENCODINGS if name in names), best.encoding), "replace")
