import ast

import pytest

from planlang_bench.building.edits import OPERATORS, edits_of
from planlang_bench.building.examples import Module, without_lines
from planlang_bench.building.leaks import separation
from tests.bench.libraries import module

CASES = [
    ("comparison", "f(a < b, 'é<' >= b)", {"f(a <= b, 'é<' >= b)", "f(a < b, 'é<' > b)"}),
    ("range_stop", "range(2, a + 1), range(b)", {"range(2, a), range(b)", "range(2, a + 1), range(b - 1)"}),
    ("slice_bound", "a[: b - 1]", {"a[: b]", "a[: b - 2]"}),
    ("plus_minus", "(a) + (-b)", {"(a) - (-b)"}),
    ("and_or", "order or b", {"order and b"}),
    ("drop_not", "not a, a is not b", {"a, a is not b", "not a, a is b"}),
    ("first_last", "a[0][-1][1]", {"a[-1][-1][1]", "a[0][0][1]"}),
    ("start_value", "c, d = 0, 1", {"c, d = 1, 1", "c, d = 0, 0"}),
    ("swap_arguments", "f(a, b + 1, key=2)", {"f(b + 1, a, key=2)"}),
    ("return_other", "if a: return a", {"if a: return b"}),
    ("early_return", "if a: return 1", {"if a: pass"}),
    ("update_sign", "a += -b", {"a -= -b"}),
]


def edits(source):
    return edits_of(source, ast.parse(source))


@pytest.mark.parametrize(("operator", "line", "expected"), CASES)
def test_each_kind_edits_one_line(operator, line, expected):
    made = edits(f"def f(a, b):\n    {line}\n    return None\n")
    assert {edit.text.strip() for edit in made if edit.operator == operator} == expected


def test_there_are_twelve_kinds_and_every_edit_is_still_python():
    source = module(3)
    assert {edit.operator for edit in edits(source)} == set(OPERATORS) == {case[0] for case in CASES}
    for edit in edits(source):
        assert ast.dump(ast.parse(edit.applied(source))) != ast.dump(ast.parse(source))


def test_only_the_behaviour_of_functions_is_edited():
    source = "x = 1 + 2\ndef f(a=1 + 2):\n    assert a < 1\n    raise E(a + 1)\ndef test_f():\n    f(1 + 2)\n"
    assert edits(source) == []


def test_a_removed_example_leaves_no_gap():
    source = 'def f():\n    """Text.\n\n    >>> f()\n    1\n\n    >>> (f(),\n    ... 2)\n    3\n    """\n'
    parsed = Module.parse("f.py", source)
    assert without_lines(source, parsed.lines_of([0])) == source.replace("    >>> f()\n    1\n\n", "")
    assert without_lines(source, parsed.lines_of([0, 1])) == 'def f():\n    """Text.\n    """\n'


def test_a_feature_leaks_in_either_direction():
    buggy = [{"more": n + 5, "fewer": -n - 5, "same": n} for n in range(4)]
    clean = [{"more": n, "fewer": -n, "same": n} for n in range(4)]
    assert separation(buggy, clean) == {"more": 1, "fewer": 1, "same": 0.5}
