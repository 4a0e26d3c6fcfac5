"""The grammar against Python's own parser, and against any text at all."""

import os
import random
import re
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from planlang.checker import check, check_names_only
from planlang.compiler import compile_plan
from planlang.context import CheckContext
from tests.language.generator import damaged, well_formed
from tests.language.plans import HERE, SAMPLES, plans_in, read
from tests.language.trees import assert_same_as_python

ROUNDS = int(os.environ.get("PLANLANG_TEST_ROUNDS", "80"))
ROOMY = CheckContext(max_lines=100_000, max_characters=1_000_000)


def assert_tree_or_diagnostic(text, checker=check):
    checked = checker(text, ROOMY)
    assert checked.tree is not None or not checked.ok, text
    lines = re.split(r"\r\n|\r|\n", text)
    for found in checked.diagnostics:
        assert 1 <= found.column <= len(lines[found.line - 1]) + 1, text
        assert found.help, text
        assert (found.message + found.help).isprintable(), text
    if checked.tree is not None:
        assert_same_as_python(checked.tree, text.removeprefix("\ufeff"))
    if checked.ok:
        compile_plan(checked)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(text.removeprefix("\ufeff"), "plan", "exec")
    return checked


@pytest.mark.parametrize(
    "path", plans_in(SAMPLES / "valid") + plans_in(HERE / "programs"), ids=lambda p: p.stem
)
def test_sample_has_pythons_tree(path):
    assert assert_tree_or_diagnostic(read(path)).tree is not None


def test_generated_plans_are_accepted_with_pythons_tree():
    for seed in range(ROUNDS):
        text = well_formed(random.Random(seed))
        # They are well formed, not well typed.
        assert assert_tree_or_diagnostic(text, check_names_only).diagnostics == (), text


def test_damaged_plans_give_pythons_tree_or_a_diagnostic():
    outcomes = set()
    for seed in range(ROUNDS * 3):
        chance = random.Random(seed)
        outcomes.add(assert_tree_or_diagnostic(damaged(well_formed(chance), chance)).ok)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffresult = 1",
        "if 1:\r\n\tresult = '''a\r\nb'''\r\n",
        "result = 1\rx = 2",
        "result = 1  # no line end",
        "if 1:\n    result = 1\n\f\n  # comment\n    ",
        "result = " + "(" * 90 + "1" + ")" * 90,
        "result = " + "lambda: " * 90 + "1",
        "result = " + "[" * 90 + "]" * 90,
        "result = 1" + " + 1" * 90,
        "result = " + "[" * 20 + "1" + " for _ in ()]" * 20,
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_odd_text_is_accepted(text):
    assert assert_tree_or_diagnostic(text).diagnostics == ()


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "missing-result"),
        ("result = '\0'", "bad-character"),
        ("result = '\ud800'", "bad-character"),
        ("result = \x1b[31m1]", "bad-character"),
        ("result = 1 \\", "bad-character"),
        ("if 1:\n\tx = 1\n        result = 2", "indentation"),
        ("result = " + "9" * 9000, "large-integer"),
        ("result = " + "(" * 2000, "unclosed"),
        ("result = " + "[" * 2000 + "]" * 2000, "too-deep"),
        ("result = " + "-" * 2000 + "1", "too-deep"),
        ("result = 1" + "+1" * 2000, "too-deep"),
        ("result = " + 'f"{' * 2000, "f-string"),
        ("result = [1" + " for _ in ()" * 21 + "]", "too-deep"),
        ("if 1: result = 1\n" + "elif 1: pass\n" * 500, "too-deep"),
        ("".join(" " * n + "if 1:\n" for n in range(120)) + " " * 120 + "result = 1", "too-deep"),
        ("result = 1\nasync", "refused-async"),
        ("del x\n" * 200, "refused-del"),
        ("a," * 256 + "*result = ()", "bad-target"),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_odd_text_is_refused(text, code):
    assert {found.code for found in assert_tree_or_diagnostic(text).diagnostics} == {code}


def test_threads_parse_at_once():
    texts = [read(path) for path in plans_in(SAMPLES / "valid")[:8]]
    with ThreadPoolExecutor(4) as pool:
        for text, checked in zip(
            texts, pool.map(lambda text: check(text, CheckContext()), texts), strict=True
        ):
            assert_same_as_python(checked.tree, text)
