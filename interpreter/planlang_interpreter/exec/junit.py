"""Reads JUnit XML, which code that we don't trust has written."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal
from xml.parsers import expat

_DEEPEST = 100


@dataclass
class Case:
    id: str
    file: str  # one of the work's files, or empty
    status: Literal["passed", "skipped", "failed"] = "passed"
    details: list[str] = field(default_factory=list)


class _NotJUnit(Exception):
    pass


def read_cases(xml: bytes, files: "FileNames") -> list[Case] | None:
    """None if this is no JUnit report."""
    reader = _Reader(files)
    parser = expat.ParserCreate()
    parser.buffer_text = True
    # Entities can only be declared in a document type, and no report needs one.
    parser.StartDoctypeDeclHandler = _refuse
    parser.StartElementHandler = reader.start
    parser.EndElementHandler = reader.end
    parser.CharacterDataHandler = reader.text.append
    try:
        parser.Parse(xml, True)
    except (_NotJUnit, expat.ExpatError, ValueError, LookupError):
        return None
    return reader.cases


class FileNames:
    """Finds the work's files by the names that test runners give them, which may lack the first folders."""

    def __init__(self, names: Collection[str], root: str) -> None:
        self._root = root + "/"
        self._by_path: dict[str, str] = {}
        self._by_module: dict[str, str] = {}
        for name in sorted(names, key=lambda name: (name.count("/"), not name.endswith(".py"), name)):
            parts = name.split("/")
            for start in range(len(parts)):
                path = "/".join(parts[start:])
                self._by_path.setdefault(path, name)
                module = path.removesuffix(".py").removesuffix(".java").removesuffix(".kt")
                self._by_module.setdefault(module.replace("/", "."), name)

    def by_path(self, path: str) -> str:
        return self._by_path.get(str(PurePosixPath(path.removeprefix(self._root))), "")

    def by_module(self, dotted: str) -> tuple[str, list[str]]:
        """The file that a dotted name starts with, and the rest of the name."""
        parts = dotted.split(".", _DEEPEST)
        for end in range(len(parts), 0, -1):
            if file := self._by_module.get(".".join(parts[:end])):
                return file, parts[end:]
        return "", []


class _Reader:
    def __init__(self, files: FileNames) -> None:
        self.cases: list[Case] = []
        self.text: list[str] = []
        self._files = files
        self._open: list[tuple[str, dict[str, str]]] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) > _DEEPEST or not (self._open or tag in ("testsuites", "testsuite")):
            raise _NotJUnit
        if tag == "testcase":
            self.cases.append(self._case(attributes))
        self._open.append((tag, attributes))
        self.text.clear()

    def end(self, tag: str) -> None:
        attributes = self._open.pop()[1]
        if tag in ("failure", "error", "skipped") and self._open[-1][0] == "testcase":
            case = self.cases[-1]
            if case.status != "failed":
                case.status = "skipped" if tag == "skipped" else "failed"
            summary, text = attributes.get("message", "").strip(), "".join(self.text).strip("\n")
            case.details.append(text if summary.partition("\n")[0] in text else f"{summary}\n{text}".strip())

    def _case(self, attributes: dict[str, str]) -> Case:
        group, name = attributes.get("classname", ""), attributes.get("name", "")
        suites = [suite for tag, suite in self._open if tag == "testsuite"]
        file, classes = self._files.by_module(group or name)
        if file and (file.endswith(".py") or any(suite.get("name") == "pytest" for suite in suites)):
            # With no class name, it is pytest's entry for a file that it couldn't collect.
            return Case("::".join([file, *classes, name]) if group else file, file)

        titles = [suite.get("name", "") for suite in suites]
        hints = [attributes.get("file", ""), *(suite.get("file", "") for suite in suites), group, *titles]
        file = next(filter(None, map(self._files.by_path, hints)), file if group else "")
        # Some runners give every test one class name, and tell them apart by their suites or files.
        titles = [title for title in titles if title not in group and title not in name and title != "pytest"]
        start = [file] if "file" in attributes else []
        skipped = attributes.get("status") in ("skipped", "notrun", "disabled")
        label = "::".join(dict.fromkeys(filter(None, [*start, *titles, group, name])))
        return Case(label, file, "skipped" if skipped else "passed")


def _refuse(*_: object) -> None:
    raise _NotJUnit
