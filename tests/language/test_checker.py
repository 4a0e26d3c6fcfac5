"""Each plan in checked/ must get exactly the diagnostics that its comments mark.

A mark is `# error: CODE`, on the line itself. It may go on with ` at COLUMN`, and then with a quoted piece of
the message or the help. A line can have several.
"""

import re
from pathlib import Path
from typing import get_args

import pytest

from planlang.checker import check
from planlang.context import Context
from planlang.reporter import Code
from planlang.sheet import language_sheet
from planlang.words import FAMILIES, words_for
from tests.language.plans import HERE, SAMPLES, cases_of, context_of, plans_in, read

DOCS = Path(__file__).parents[2] / "docs"
MARK = re.compile(r'# (error|warning): ([a-z-]+)(?: at (\d+))?(?: "([^"]*)")?')
WORDS_TO_COME = {"`rows`", "`ask_each`", "`combine`", "`review_loop`"}


def faults(text):
    """Less those that only say that a sample uses a word which doesn't exist yet."""
    found = check(text, context_of(text)).diagnostics
    return [d for d in found if not (d.code == "undefined-name" and d.message.split()[0] in WORDS_TO_COME)]


@pytest.mark.parametrize("path", plans_in(HERE / "checked"), ids=lambda path: path.stem)
def test_diagnostics_are_as_marked(path):
    for text in cases_of(path):
        marks = [(n, *mark) for n, line in enumerate(text.split("\n"), 1) for mark in MARK.findall(line)]
        found = check(text, context_of(text)).diagnostics
        assert [(d.line, d.severity, d.code) for d in found] == [mark[:3] for mark in marks], found
        for diagnostic, (*_, column, words) in zip(found, marks, strict=True):
            assert column in ("", str(diagnostic.column)), diagnostic
            assert words in f"{diagnostic.message} {diagnostic.help}", diagnostic


def test_sound_samples_are_not_refused():
    for path in plans_in(SAMPLES / "valid") + plans_in(SAMPLES / "doubtful"):
        assert faults(read(path)) == [], path


def test_faulty_samples_are_refused_on_the_marked_line_only():
    for path in plans_in(SAMPLES / "faulty"):
        text = read(path)
        marked = [n for n, line in enumerate(text.split("\n"), 1) if "# error:" in line]
        of_syntax_or_names = path.stem.startswith(("refused-", "result-"))
        assert [found.line for found in faults(text)] == (marked if of_syntax_or_names else []), path


def test_size_limits_are_exact():
    text = "x = 1\nresult = x\n"
    assert check(text, Context(max_lines=2, max_characters=16)).ok
    for context, place in ((Context(max_lines=1), (2, 1)), (Context(max_characters=15), (2, 10))):
        assert [(d.code, d.line, d.column) for d in check(text, context).diagnostics] == [
            ("too-long", *place)
        ]


def test_errors_are_capped():
    text = "result = " + ", ".join(f"missing{n}" for n in range(150))
    assert len(check(text, Context()).diagnostics) == 100


def test_every_code_is_documented_and_tested():
    documented = re.findall(r"^\| `([a-z-]+)` \|", read(DOCS / "diagnostics.md"), re.MULTILINE)
    assert sorted(documented) == sorted(get_args(Code))
    marked = {mark[1] for path in plans_in(HERE / "checked") for mark in MARK.findall(read(path))}
    assert marked == set(get_args(Code)) - {"too-long"}


def test_the_manual_has_every_word_and_a_sound_example():
    manual = read(DOCS / "language.md")
    for family in FAMILIES:
        for word in family.words:
            assert f"`{word.signature}`" in manual
    assert check(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], context_of("# work: files")).ok


@pytest.mark.parametrize("kind", ["files", "table", None])
def test_the_sheet_has_the_limits_and_only_this_works_words(kind):
    sheet = language_sheet(kind, Context(max_lines=77, max_characters=4321))
    assert "77 lines and 4,321 characters" in sheet
    assert all(f"`{word.signature}`: {word.meaning}" in sheet for word in words_for(kind))
    assert ("shards(" in sheet) == (kind == "files")
