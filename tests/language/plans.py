"""The plan files that the tests read, and what their comments say."""

import re
from decimal import Decimal
from pathlib import Path

from planlang.context import CheckContext
from planlang.prices import Rates
from planlang.roles import ROLES
from planlang.work import Folder, Table
from tests.support.works import source_files

HERE = Path(__file__).parent
SAMPLES = HERE.parent / "plans"

_ALIASES = ("lead", "worker", "judge", "fast")
_RUN = {
    "work_known": True,
    "aliases": _ALIASES,
    "roles": ROLES,
    "args": {},
    "rates": dict.fromkeys(_ALIASES, Rates(per_call=Decimal("0.2"))),
    "budget": Decimal(150),
}
_ROWS = [[f"t{n}", f"message number {n}", ("chat", "email", "phone")[n * n % 7 % 3]] for n in range(500)]
_CONTEXTS = {
    "files": CheckContext(Folder(source_files()), **_RUN),
    "table": CheckContext(Table(["id", "text", "channel"], _ROWS), **_RUN),
    "none": CheckContext(**_RUN),
    "unknown": CheckContext(),
}


def plans_in(folder):
    found = sorted(folder.glob("*.plan"))
    assert found, folder
    return found


def read(path):
    return path.read_text(encoding="utf-8")


def check_context(text):
    """From a line `# work: files`, `table` or `none`. Without one, the work is unknown."""
    header = re.search(r"^# work: (\w+)", text, re.MULTILINE)
    return _CONTEXTS[header[1] if header else "unknown"]


def cases_of(path):
    """A line `---` starts a new case. Each is padded so that its lines keep their numbers."""
    above = 0
    for case in re.split(r"^---\n", read(path), flags=re.MULTILINE):
        yield "\n" * above + case
        above += case.count("\n") + 1
