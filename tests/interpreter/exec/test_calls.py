import pytest

from planlang_interpreter.exec import call_script
from planlang_interpreter.exec.runner import Called

MATHS = "src/shop/maths.py"
FILES = {
    "src/shop/__init__.py": "",
    "src/shop/base.py": "ONE = 1",
    MATHS: """
from .base import ONE
print("noise")
def invert(x): return ONE / x
async def numbers(): return (n for n in range(3))
if __name__ == "__main__": raise SystemExit
""",
    "my-tools/a-script.py": "import sibling",
    "my-tools/sibling.py": "VALUE = 5",
    "json.py": "VALUE = 6",
    "broken.py": "import missing",
    "notes.md": "",
}


@pytest.mark.parametrize(
    ("path", "expression", "expected", "status", "got"),
    [
        (MATHS, "invert(2)", "2", "differs", "0.5"),
        (MATHS, "invert(0)", "0", "raised", "ZeroDivisionError: division by zero"),
        (MATHS, "numbers()", "(0, 1, 2)", "agrees", "[0, 1, 2]"),
        (MATHS, "object()", "something new", "not run", "<object object at 0x...>"),
        (MATHS, "invert(y)", "1", "not run", "NameError: name 'y' is not defined"),
        (MATHS, "x = 1", "1", "not run", "the call is not a Python expression"),
        (MATHS, "__import__('os')._exit(3)", "1", "raised", "the call ended Python with exit code 3"),
        ("my-tools/a-script.py", "sibling.VALUE", "5", "agrees", "5"),
        ("json.py", "VALUE", "6", "agrees", "6"),
        (
            "broken.py",
            "1",
            "1",
            "not run",
            "importing the file raised ModuleNotFoundError: No module named 'missing'",
        ),
        ("notes.md", "1", "1", "not run", "the file is not Python"),
        ("gone.py", "1", "1", "not run", "there is no such file"),
    ],
)
def test_calls(runner, path, expression, expected, status, got):
    assert runner.call(FILES, path, expression, expected) == Called(status, got)


@pytest.mark.slow
def test_a_hang(runner):
    files = {"a.py": "import time", "b.py": "import time; time.sleep(100)"}
    hang = runner.call(files, "a.py", "time.sleep(100)", "None", seconds=5)
    assert hang == Called("raised", "the call did not end within 5 s")
    assert runner.call(files, "b.py", "1", "1", seconds=5).status == "not run"


class Point:
    def __init__(self, x):
        self.x = x


class Refused(ValueError):
    pass


NAMES = {"Point": Point, "Refused": Refused}


@pytest.mark.parametrize(
    ("got", "expected", "status"),
    [
        ([0.1 + 0.2], "[0.3]", "agrees"),
        (float("nan"), "nan", "agrees"),
        (Point(1), "Point(1)", "agrees"),
        (Point(1), "Point(2)", "differs"),
        ("ValueError", "'ValueError'", "agrees"),
        (1, "ValueError", "differs"),
        (1, "ValueError('too small')", "differs"),
        (1, "raises Refused", "differs"),
        (1, "should not raise ValueError", "not run"),
        (5, "not None", "not run"),
        ([1], "list", "not run"),
        ([1], "a list of one item", "not run"),
        (1, "", "not run"),
    ],
)
def test_a_value_is_compared(got, expected, status):
    assert call_script._judge_value(got, False, expected, NAMES) == status


@pytest.mark.parametrize(
    ("expected", "status"),
    [
        ("Refused", "agrees"),
        ("ValueError: too small", "agrees"),
        ("should raise a ValueError", "agrees"),
        ("KeyError", "raised"),
        ("KeyError, not ValueError", "raised"),
        ("shouldn't raise ValueError", "raised"),
        ("'ValueError'", "raised"),
        ("an empty list", "raised"),
        ("raises an error", "not run"),
    ],
)
def test_an_exception_is_compared(expected, status):
    assert call_script._judge_error(Refused(), expected, NAMES) == status
