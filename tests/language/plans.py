"""The plan files that the tests read, and what their comments say."""

import re
from pathlib import Path

from planlang.context import Context
from planlang.work import Folder, Table

HERE = Path(__file__).parent
SAMPLES = HERE.parent / "plans"

_CONTEXTS = {
    "files": Context(Folder({"a.py": "x = 1\n"}), work_known=True),
    "table": Context(Table(["id"], [["1"]]), work_known=True),
    "none": Context(work_known=True),
    "unknown": Context(),
}


def plans_in(folder):
    found = sorted(folder.glob("*.plan"))
    assert found, folder
    return found


def read(path):
    return path.read_text(encoding="utf-8")


def context_of(text):
    """From a line `# work: files`, `table` or `none`. Without one, the work is unknown."""
    header = re.search(r"^# work: (\w+)", text, re.MULTILINE)
    return _CONTEXTS[header[1] if header else "unknown"]


def cases_of(path):
    """A line `---` starts a new case. Each is padded so that its lines keep their numbers."""
    above = 0
    for case in re.split(r"^---\n", read(path), flags=re.MULTILINE):
        yield "\n" * above + case
        above += case.count("\n") + 1
