"""A comparison as a file, from which it can be replayed on the same benchmark.

A ledger's recording holds no prompts, but its answers quote the code. Here every quotation gives way to its
place in the benchmark, and is put back for a replay. So no answer changes.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from planlang_client.errors import InputError
from planlang_client.files.text import read_text

SHORTEST_QUOTATION = 16
_FORMAT = "planlang-comparison"
_QUOTING_FIELDS = ("text", "tool_use_json")
_LARGEST_FILE = 500_000_000

Pieces = list[str | list[Any]]
"""An answer's own words, and for each quotation its path, offset and length."""


@dataclass(frozen=True, kw_only=True)
class ComparisonSetup:
    """What a replay must do again. `plans` are the user's own, by name."""

    work_id: str
    designs: Sequence[str]
    plans: Mapping[str, str]
    runs: int
    run_budget: Decimal
    allow_exec: bool
    fact_sheets: Mapping[int, str]


def write_comparison(setup: ComparisonSetup, exports: Iterable[bytes], files: Mapping[str, str]) -> bytes:
    """`exports` are the ledger's recordings of its runs."""
    ledger: dict[str, Any] = {}
    answers: dict[str, Any] = {}
    for export in exports:
        ledger, *entries = map(json.loads, export.splitlines())
        answers |= {entry["key"]: entry for entry in entries}
    texts = [entry[name] for entry in answers.values() for name in _QUOTING_FIELDS if name in entry]
    places = _quoted_places(texts, files)
    lines = [
        {
            "format": _FORMAT,
            **vars(setup),
            "ledger": {name: ledger[name] for name in ("format", "version", "settings")},
        },
        *(
            entry | {name: _pieces(entry[name], places, files) for name in _QUOTING_FIELDS if name in entry}
            for _, entry in sorted(answers.items())
        ),
    ]
    return "".join(json.dumps(line, default=str) + "\n" for line in lines).encode()


def read_comparison(file: Path, files: Mapping[str, str]) -> tuple[ComparisonSetup, bytes]:
    """And the ledger's recording of all its answers."""
    try:
        header, *entries = (
            json.loads(row) for row in read_text(file, _LARGEST_FILE).split("\n") if row.strip()
        )
        if header["format"] != _FORMAT:
            raise ValueError("it is of another kind")
        setup = ComparisonSetup(
            work_id=str(header["work_id"]),
            designs=[str(name) for name in header["designs"]],
            plans={name: str(plan) for name, plan in header["plans"].items()},
            runs=int(header["runs"]),
            run_budget=Decimal(header["run_budget"]),
            allow_exec=bool(header["allow_exec"]),
            fact_sheets={int(replicate): str(sheet) for replicate, sheet in header["fact_sheets"].items()},
        )
        answers = [
            entry | {name: _restored(entry[name], files) for name in _QUOTING_FIELDS if name in entry}
            for entry in entries
        ]
        return setup, "".join(json.dumps(line) + "\n" for line in (header["ledger"], *answers)).encode()
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError("BAD_RECORDING", f"{file} is not one that --save-recording wrote: {cause}") from None


def _quoted_places(texts: Iterable[str], files: Mapping[str, str]) -> dict[str, tuple[str, int]]:
    """For each shortest stretch that is both in an answer and in the files, its first place there."""
    size = SHORTEST_QUOTATION
    said = {text[at : at + size] for text in texts for at in range(len(text) - size + 1)}
    places: dict[str, tuple[str, int]] = {}
    for path, source in sorted(files.items()):
        for at in range(len(source) - size + 1):
            if (stretch := source[at : at + size]) in said:
                places.setdefault(stretch, (path, at))
    return places


def _pieces(text: str, places: Mapping[str, tuple[str, int]], files: Mapping[str, str]) -> Pieces:
    pieces: Pieces = []
    start = at = 0
    while at < len(text):
        if place := places.get(text[at : at + SHORTEST_QUOTATION]):
            path, offset = place
            length = SHORTEST_QUOTATION
            while at + length < len(text) and files[path].startswith(text[at + length], offset + length):
                length += 1
            pieces += [text[start:at], [path, offset, length]]
            start = at = at + length
        else:
            at += 1
    return [piece for piece in (*pieces, text[start:]) if piece]


def _restored(pieces: Pieces, files: Mapping[str, str]) -> str:
    """With another benchmark this gives nonsense, which `Setup.work_id` then shows."""
    return "".join(
        piece if isinstance(piece, str) else files.get(piece[0], "")[piece[1] : piece[1] + piece[2]]
        for piece in pieces
    )
