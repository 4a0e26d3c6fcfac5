"""The reference names everything that exists."""

import argparse
import dataclasses
import re
from typing import get_args

import pytest

from planlang.reporter import Code
from planlang.words import FAMILIES
from planlang_client import sdk, testing
from planlang_client.cli.parser import build_parser
from tests.language.test_checker import MARK, check_bounds, diagnostics_of
from tests.support.manual import blocks, text_of

# These come from the interpreter, whose tests cover them.
SERVICE_CODES = [
    "over-budget",
    "too-many-workers",
    *(f"rehearsal-{k}" for k in ("error", "limit", "incomplete", "doubt")),
]


def test_the_manual_has_every_word():
    manual = text_of("reference/language.md")
    assert all(f"`{word.signature}`" in manual for family in FAMILIES for word in family.words)


@pytest.mark.parametrize(
    "page",
    [
        "../README.md",
        "reference/language.md",
        "reference/cost.md",
        "reference/tools.md",
        "internals/call-path.md",
    ],
)
def test_the_manuals_examples_have_their_marked_diagnostics_and_bounds(page):
    examples = [text for language, _, text in blocks(page) if language == "python"]
    assert examples
    for text in examples:
        marks = [(n, *mark[:2]) for n, line in enumerate(text.split("\n"), 1) for mark in MARK.findall(line)]
        assert [(d.line, d.severity, d.code) for d in diagnostics_of(text)] == marks, text
        check_bounds(text)


def test_the_manual_names_every_public_name():
    page = text_of("reference/testing.md")
    fields = [field.name for kind in (testing.Question, testing.Trial) for field in dataclasses.fields(kind)]
    assert [name for name in [*testing.__all__, *fields] if f"`{name}" not in page] == []


def test_every_command_and_option_is_documented():
    def names(parser):
        for action in parser._actions:
            yield from (option for option in action.option_strings if option.startswith("--"))
            if isinstance(action, argparse._SubParsersAction):
                for command in action.choices.values():
                    yield command.prog.removeprefix("planlang ")
                    yield from names(command)

    page = text_of("reference/commands.md") + text_of("reference/jobs.md")
    assert {name for name in names(build_parser()) if not re.search(rf"[` ]{name}[` ]", page)} == set()


def test_every_diagnostic_is_documented():
    documented = re.findall(r"^\| `([a-z-]+)` \|", text_of("reference/diagnostics.md"), re.MULTILINE)
    assert sorted(documented) == sorted([*get_args(Code), *SERVICE_CODES])


def test_every_name_of_the_sdk_is_documented():
    page = text_of("reference/python.md")
    methods = [name for name in vars(sdk.Client) if not name.startswith("_")]
    assert [name for name in sdk.__all__ + methods if not re.search(rf"`{name}\b", page)] == []
