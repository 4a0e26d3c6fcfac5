"""Small PDF files."""

import io

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

# One grey pixel, stretched over the page.
SCAN = b"q 595 0 0 842 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID \x80 EI Q\n"


def typed(text):
    """The content that sets these lines."""
    lines = (b"<%s> Tj T*" % line.encode("cp1252").hex().encode() for line in text.split("\n"))
    return b"BT /F1 11 Tf 15 TL 60 780 Td\n%s\nET\n" % b"\n".join(lines)


def pdf(*pages, change=lambda writer: None):
    """Each page is its text, or its content as bytes. `change` gets the writer last."""
    writer = PdfWriter()
    font = {
        "/Type": "/Font",
        "/Subtype": "/Type1",
        "/BaseFont": "/Helvetica",
        "/Encoding": "/WinAnsiEncoding",
    }
    for content in pages:
        page, stream = writer.add_blank_page(595, 842), ContentStream(None, writer)
        page[NameObject("/Resources")] = _dictionary({"/Font": {"/F1": font}})
        stream.set_data(typed(content) if isinstance(content, str) else content)
        page.replace_contents(stream)
        page.compress_content_streams()
    change(writer)
    writer.write(file := io.BytesIO())
    return file.getvalue()


def _dictionary(entries):
    return DictionaryObject(
        {
            NameObject(key): _dictionary(value) if isinstance(value, dict) else NameObject(value)
            for key, value in entries.items()
        }
    )
