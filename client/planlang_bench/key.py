"""A benchmark's folder, and the answer key that it hides."""

import json
import posixpath
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from planlang_client.errors import InputError
from planlang_client.files.text import read_text

AUDITED = "audited"
KEY_FILE = "hidden/answer_key.json"
MANIFEST_FILE = "hidden/manifest.json"


@dataclass(frozen=True, kw_only=True)
class BrokenExample:
    """A doctest example that the bug breaks, and that was removed from the audited copy."""

    source: str
    expected: str
    got: str


@dataclass(frozen=True, kw_only=True)
class PlantedBug:
    """`line` is that of the audited copy. `enclosing` names the functions around a nested `function`."""

    id: str
    path: str
    function: str
    line: int
    operator: str
    enclosing: tuple[str, ...] = ()
    original: str = ""
    planted: str = ""
    failures: tuple[BrokenExample, ...] = ()


@dataclass(frozen=True)
class Key:
    """The planted bugs, and the path of every file in the audited copy."""

    bugs: tuple[PlantedBug, ...]
    paths: frozenset[str]

    @classmethod
    def read(cls, folder: Path) -> "Key":
        file, audited = folder / KEY_FILE, folder / AUDITED
        if not file.is_file():
            advice = "give the folder that `planlang bench build --out` made"
            raise InputError("NO_BENCHMARK", f"{folder} has no {KEY_FILE}: {advice}")
        try:
            bugs = tuple(map(_bug, json.loads(read_text(file))))
            if not bugs or len({bug.id for bug in bugs}) < len(bugs):
                raise ValueError("it needs at least one bug, and an id of its own for each")
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            cause = f"a bug lacks {error}" if isinstance(error, KeyError) else error
            raise InputError("BAD_KEY", f"{file} is not an answer key: {cause}") from None
        paths = {path.relative_to(audited).as_posix() for path in audited.rglob("*.py")}
        return cls(bugs, frozenset(paths | {bug.path for bug in bugs}))

    def path_meant(self, name: str) -> str:
        """Forgives backslashes, `./`, the way to `audited/`, and a dropped folder if only one file fits."""
        path = posixpath.normpath(name.strip().replace("\\", "/"))
        if path in self.paths:
            return path
        path = f"/{path}".rpartition(f"/{AUDITED}/")[2].lstrip("/")
        fitting = [known for known in self.paths if known.endswith(f"/{path}")]
        return fitting[0] if len(fitting) == 1 and path not in self.paths else path


def key_text(bugs: Iterable[PlantedBug]) -> str:
    return json.dumps([asdict(bug) for bug in bugs], indent=2) + "\n"


def _bug(entry: Any) -> PlantedBug:
    if not isinstance(entry, dict):
        raise TypeError("it must be a list of objects")
    return PlantedBug(
        id=str(entry["id"]),
        path=str(entry["path"]),
        function=str(entry["function"]),
        line=int(entry["line"]),
        operator=str(entry["operator"]),
        enclosing=tuple(entry.get("enclosing", ())),
        original=entry.get("original", ""),
        planted=entry.get("planted", ""),
        failures=tuple(BrokenExample(**failure) for failure in entry.get("failures", ())),
    )
