"""How a text file is saved, so that a patch fits its bytes and a test reads what the user's would."""

import codecs

from planlang.work import Original
from planlang_client.files.text import LEGACY_ENCODINGS

_MARKED = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16"}


def original_of(data: bytes, text: str) -> Original | None:
    """`None` for the usual: UTF-8, with "\\n" line ends."""
    if data == text.encode(errors="replace"):
        return None
    crlf = data.replace(b"\0", b"").count(b"\r\n") * 2 > text.count("\n")
    saved = text.replace("\n", "\r\n") if crlf else text
    marked = [encoding for mark, encoding in _MARKED.items() if data.startswith(mark)]
    lines = set(data.splitlines())
    best, most = "utf-8", -1
    for encoding in marked or ("utf-8", *LEGACY_ENCODINGS):
        made = saved.encode(encoding, "replace")
        if made == data:
            return Original(encoding, crlf)
        if (alike := len(lines.intersection(made.splitlines()))) > most:
            best, most = encoding, alike
    return Original(best, crlf, data)
