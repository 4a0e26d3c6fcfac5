"""Model-written libraries to plant bugs in, and a benchmark that is made without running anything."""

from planlang_bench.key import AUDITED, KEY_FILE, PlantedBug, key_text
from tests.support.cli import write_files

# Each function has one example, so that a bug in it breaks a small share of the file's.
MODULE = '''"""Sums, the {number}th time."""


def total(values):
    """
    >>> total([{number}, 2])
    {plus_two}
    """
    result = 0
    for index in range(len(values)):
        result += values[index]
    return result


def middle(values):
    """
    >>> middle([1, {number}, 3])
    [{number}]
    """
    return values[1:-1]


def spread(values):
    """
    >>> spread([{number}, {plus_two}])
    2
    """
    ordered = sorted(values)
    return ordered[-1] - ordered[0]


def halves(number, limit):
    """
    >>> [halves(number, 4) for number in (-1, 0, 3, 4)]
    [None, 0, 1, None]
    """
    if not number >= 0 or number >= limit:
        return None
    return divmod(number, 2)[0]
'''


def module(number):
    return MODULE.format(number=number, plus_two=number + 2)


def with_example(example):
    return f'{module(9)}\n\ndef extra():\n    """\n    >>> {example}\n    """\n'


def scripts(count):
    """Laid out as TheAlgorithms/Python is: topics at the top, no package around them, and scripts."""
    main = '\n\nif __name__ == "__main__":\n    print(total([int(input())]))\n'
    places = ("maths/sum_{}.py", "project_euler/problem_{:03}/sol1.py", "data_structures/heap/heap_{}.py")
    files = {places[n % 3].format(n): module(n) + main for n in range(count)}
    return files | {
        **{f"{path.rpartition('/')[0]}/__init__.py": "" for path in files},
        "data_structures/__init__.py": "",
        "project_euler/__init__.py": "",
        "maths/test_sums.py": "def test_nothing(): ...\n",
        "DIRECTORY.md": "## Maths\n",
        "LICENSE.md": "Anyone may use this.\n",
    }


def paper_benchmark(folder, files, bugs, functions=8):
    """Files of equal size, with an unproven bug in some. It serves where no example has to run."""
    body = "".join(f"    value = value * {n} + len(str(value)) // 7 - sum(range({n}))\n" for n in range(8))
    source = "".join(f"def step_{n}(value):\n{body}    return value\n\n" for n in range(functions))
    paths = [f"part{n // 50:02}/module{n:04}.py" for n in range(files)]
    key = [
        PlantedBug(
            id=f"B{n + 1:02}",
            path=paths[n * files // bugs],
            function=f"step_{n % functions}",
            line=11 * (n % functions) + 5,
            operator=("comparison", "plus_minus")[n % 2],
        )
        for n in range(bugs)
    ]
    return write_files(folder, {**{f"{AUDITED}/{path}": source for path in paths}, KEY_FILE: key_text(key)})
