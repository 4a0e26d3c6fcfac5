"""The words for a folder of files, as the interpreter runs them."""

from typing import Any

from planlang.words.files.contract import LENSES, SCHEMAS
from planlang_interpreter.words.family import RunContext, Trusted
from planlang_interpreter.words.files.check import check
from planlang_interpreter.words.files.evidence import evidence
from planlang_interpreter.words.files.examine import examine
from planlang_interpreter.words.files.reading import folder_of, locate, read, render, shards
from planlang_interpreter.words.files.recorder import FilesRecorder
from planlang_interpreter.words.files.report import report
from planlang_interpreter.words.files.scan import scan


def _values(context: RunContext) -> dict[str, Any]:
    return {"work": folder_of(context).paths, "LENSES": list(LENSES), "SCHEMAS": SCHEMAS}


FILES = Trusted(
    values=_values,
    steps={"examine": examine, "scan": scan, "check": check, "evidence": evidence, "report": report},
    queries={"shards": shards, "render": render, "read": read, "locate": locate},
    recorder=FilesRecorder,
)
