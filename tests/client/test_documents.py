import random
import sys

import pytest
from pypdf.annotations import FreeText
from pypdf.generic import DictionaryObject, NameObject, TextStringObject

from planlang_client.errors import InputError
from planlang_client.files.documents import read_documents
from planlang_client.files.pdf import BadPdf, read_pages
from planlang_client.jobs.review.checklist import read_checklist
from tests.support.cli import write_files
from tests.support.pdfs import SCAN, pdf, typed

PAGES = ("Fees are due in 30 days.\nCaf\u00e9 costs are extra.", "Liability is capped at one year's fees.")


def locked(user_password):
    return pdf(*PAGES, change=lambda writer: writer.encrypt(user_password, "owner", algorithm="AES-128"))


def test_every_document_is_read_or_named(tmp_path, capsys):
    files = {
        "plain.txt": "one\r\ntwo\r\n".encode("utf-16"),
        "typed.PDF": pdf(PAGES[0], b"", PAGES[1]),
        "no-editing.pdf": locked(""),
        "mixed.pdf": pdf(PAGES[0], SCAN, SCAN + typed("Scanned by the front desk")),
        "letterhead.pdf": pdf(SCAN + typed("A long letter on printed paper.\n" * 10)),
        "scan.pdf": pdf(SCAN),
        "outlines.pdf": pdf(b"0 0 m 1 1 l S\n" * 50),
        "glyphs.pdf": pdf("\x01\x02\x03\x04\x05"),
        "locked.pdf": locked("secret"),
        "cut.pdf": pdf(*PAGES)[:500],
        "page.pdf": "<html>Please sign in</html>",
        "word.docx": b"PK\3\4\0",
        "empty.md": "\n",
        **dict.fromkeys(["logo.png", "~$word.docx", "._typed.pdf", "notes.json", "checks.md"], "x"),
    }
    documents = read_documents(write_files(tmp_path, files), {tmp_path / "checks.md": "the checklist"})
    work = documents.work
    assert {*work.files, *work.skipped} == set(files) and capsys.readouterr().err == ""
    assert list(work.files) == ["letterhead.pdf", "mixed.pdf", "no-editing.pdf", "plain.txt", "typed.PDF"]
    assert work.files["no-editing.pdf"] == "\n".join(PAGES) + "\n"
    assert documents.places["typed.PDF"] == ["page 1", "page 1", "page 2", "page 3"]
    assert documents.gaps == {"mixed.pdf": "pages 2, 3 are scanned, with no text layer"}
    causes = {
        "cut.pdf": "damaged",
        "empty.md": "empty",
        "glyphs.pdf": "font",
        "locked.pdf": "password",
        "outlines.pdf": "no text layer",
        "page.pdf": "damaged",
        "scan.pdf": "scanned",
        "word.docx": "save it as PDF",
    }
    assert list(documents.unread) == list(causes)
    assert all(cause in documents.unread[name] for name, cause in causes.items())


def test_a_folder_of_scans_is_an_error_that_names_them(tmp_path):
    with pytest.raises(InputError, match=r"no text layer: scan\.pdf"):
        read_documents(write_files(tmp_path, {"scan.pdf": pdf(SCAN)}), {})


def test_damage_to_a_pdf_never_loses_text_in_silence():
    whole, chance = pdf(*PAGES), random.Random(0)
    for _ in range(150):
        at, size = chance.randrange(len(whole)), chance.choice([1, 8, 64])
        try:
            pages = read_pages(whole[:at] + chance.randbytes(size) + whole[at + size :])
        except BadPdf:
            continue
        assert len(pages) == 2, at
        for page, text in zip(pages, PAGES, strict=True):
            assert page.fault or (page.text.startswith(text[:20]) and page.text.endswith(text[-5:])), at


def test_what_was_typed_into_a_pdf_is_read():
    def fill_in(writer):
        field = {
            "/Subtype": NameObject("/Widget"),
            "/T": TextStringObject("Days"),
            "/V": TextStringObject("14"),
        }
        writer.add_annotation(0, DictionaryObject({NameObject(key): value for key, value in field.items()}))
        writer.add_annotation(0, FreeText(text="Not agreed", rect=(0, 0, 99, 99)))

    assert (
        read_pages(pdf("Due in:", change=fill_in))[0].text.replace("\n\n", "\n")
        == "Due in:\nDays: 14\nNot agreed"
    )


def test_without_the_extra_a_pdf_names_it(tmp_path, monkeypatch):
    write_files(tmp_path, {"a.pdf": pdf("a"), "b.txt": "b"})
    monkeypatch.setitem(sys.modules, "pypdf", None)
    with pytest.raises(InputError, match=r"\[pdf\]"):
        read_documents(tmp_path, {})


def test_a_text_without_line_breaks_can_still_be_cut_into_parts(tmp_path):
    documents = read_documents(write_files(tmp_path, {"a.log": "title\n" + "word " * 5000}) / "a.log", {})
    lines = documents.work.files["a.log"].splitlines()
    assert max(map(len, lines)) <= 2000 and " ".join(lines).split() == ["title"] + ["word"] * 5000
    assert documents.places["a.log"] == ["line 1"] + ["line 2"] * (len(lines) - 1)


@pytest.mark.parametrize(
    ("name", "text", "skipped"),
    [
        ("c.txt", "Is it signed?\n\nNo caf\u00e9 fees\n".encode("cp1252"), []),
        ("c.txt", "Is it signed?\r\nNo caf\u00e9 fees\r\nIs it signed?".encode("utf-16"), ["line 3"]),
        ("c.txt", "Title\n\u2022\tIs it signed?\n\u2022\tNo\u00a0caf\u00e9 fees", ["line 1"]),
        ("c.txt", "```text\nIs it signed?\nNo caf\u00e9 fees\n```", []),
        ("c.txt", "    a) Is it signed?\n    b) No caf\u00e9 fees", []),
        ("c.txt", "Title\n1.1.\tIs it signed?\n1.2\tNo caf\u00e9 fees", ["line 1"]),
        (
            "c.md",
            "# A\n- [ ] Is it\n  signed?\n## B\n<!-- - old -->\n7. No caf\u00e9 fees",
            ["line 1", "line 4"],
        ),
        ("c.md", "Title\n=====\nIs it signed?\nNo caf\u00e9 fees\n\n---\n", ["line 1"]),
        ("c.md", "| No | Check |\n|--|--|\n| 1 | Is it signed? |\n| 2 | No caf\u00e9 fees |", []),
        ("c.csv", '\ufeffid;QUESTION\n1;"Is it\nsigned?"\n\n2;No caf\u00e9 fees\n3;\n', ["row 3"]),
    ],
)
def test_checklists_as_people_write_them(tmp_path, name, text, skipped):
    checklist = read_checklist(write_files(tmp_path, {name: text}) / name)
    assert (checklist.checks, list(checklist.skipped)) == (["Is it signed?", "No caf\u00e9 fees"], skipped)


def test_what_is_nested_in_a_check_belongs_to_it(tmp_path):
    write_files(tmp_path, {"c.md": "1. It names:\n   - a price\n   - a date\n2. It is signed"})
    assert read_checklist(tmp_path / "c.md").checks == ["It names: - a price - a date", "It is signed"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("c.md", "# Only a title\n", "no checks"),
        ("c.txt", "One\nTwo\nThree:\n- a detail\n", "more plain lines than list items, the first at line 1"),
        ("c.csv", "Is it signed?\nIs it dated?\n", "needs one column named check"),
        ("c.json", '["Is it signed?"]', "not in a format that is read"),
        ("c.txt", "word " * 500, "at line 1: split it"),
    ],
)
def test_a_checklist_that_could_be_misread_is_refused(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read_checklist(write_files(tmp_path, {name: text}) / name)
