"""A compiled plan means what it means in CPython, but for the rules of the run time."""

import marshal
import subprocess
import sys
import traceback

import pytest

from planlang.checker import check_names_only
from planlang.compiler import compile_plan
from planlang.context import CheckContext
from planlang.runtime import PLAN_FILENAME, LoopLimit, restricted_globals
from tests.language.plans import HERE, cases_of, plans_in
from tests.language.trees import assert_same_as_python


def run(text, max_steps=10_000):
    checked = check_names_only(text, CheckContext())
    assert checked.diagnostics == ()
    names = restricted_globals(max_steps)
    exec(marshal.loads(marshal.dumps(compile_plan(checked))), names)
    return names["result"]


@pytest.mark.parametrize("path", plans_in(HERE / "programs"), ids=lambda path: path.stem)
def test_same_result_as_cpython(path):
    for text in cases_of(path):
        names = {}
        exec(text, names)
        assert repr(run(text)) == repr(names["result"])


def test_annotations_are_never_evaluated():
    text = "def f(x: Missing, *r: typing.Any) -> 1 / 0:\n    return x\nresult: [][0] = f(3)"
    assert run(text) == 3


@pytest.mark.parametrize("change", ["xs.append(0)", "xs.pop()"])
@pytest.mark.parametrize(
    "loop",
    [
        "for x in xs: CHANGE",
        "for x in enumerate(xs): CHANGE",
        "for x in zip(range(9), xs): CHANGE",
        "for x in reversed(xs): CHANGE",
        "for x in enumerate(zip(iter(xs))): CHANGE",
        "[CHANGE for x in xs]",
        "list(CHANGE for x in xs)",
        "max(xs, key=lambda x: CHANGE or 0)",
        "it = iter(xs); next(it); CHANGE; next(it)",
    ],
)
def test_changing_a_lists_length_in_its_loop_is_an_error(loop, change):
    with pytest.raises(RuntimeError, match="changed size"):
        run("result = xs = [1, 2, 3]\n" + loop.replace("CHANGE", change))


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        ("result = {1: 1}\nfor k in result: result[k + 1] = 1", RuntimeError, "changed size"),
        ("result = [1]\nresult.extend(iter(result))", RuntimeError, "changed size"),
        ("result = iter(lambda: 1, 2)", TypeError, "one argument"),
        ("result = None.get('a')", AttributeError, "None has no method 'get'"),
        ("result = range(3).count(1)", AttributeError, "range has no method"),
        ("result = sorted([], key=str.append)", AttributeError, "str has no method"),
        ("result = enumerate()", TypeError, r"^enumerate\(\) missing"),
    ],
)
def test_run_time_rules(text, error, words):
    with pytest.raises(error, match=words):
        run(text)


@pytest.mark.parametrize("name", ["format", "format_map", "__class__", "mro", "encode"])
def test_the_attribute_hook_stands_without_the_checker(name):
    for value in ("text", str):
        with pytest.raises(AttributeError):
            restricted_globals(1)["_getattr_"](value, name)


def test_steps_are_counted_over_all_loops():
    text = "for a in range(10):\n    result = [b for b in range(9)]"
    assert run(text, max_steps=100) == list(range(9))
    with pytest.raises(LoopLimit, match="99 steps"):
        run(text, max_steps=99)


def test_an_error_has_its_true_line():
    with pytest.raises(KeyError) as caught:
        run("def f(d):\n    return (1 +\n        d['missing'])\n\nresult = f({})")
    frames = traceback.extract_tb(caught.tb)
    assert [frame.lineno for frame in frames if frame.filename == PLAN_FILENAME] == [5, 3]


def test_compiling_is_quiet_and_leaves_the_tree_alone(recwarn):
    text = "result = [x is 1 for x in 'a'.split()]"
    checked = check_names_only(text, CheckContext())
    compile_plan(checked)
    assert not recwarn
    assert_same_as_python(checked.tree, text)


def test_a_refused_plan_is_not_compiled():
    with pytest.raises(ValueError, match="errors"):
        compile_plan(check_names_only("result = missing", CheckContext()))


def test_the_run_time_imports_nothing_heavy():
    script = "import sys, planlang.runtime; print({'lark', 'RestrictedPython', 'ast'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
