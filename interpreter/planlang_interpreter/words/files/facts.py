"""What scans and skeptics leave in their observations, for later estimates. Stores hold it in this format."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from planlang.work import LineSpan
from planlang_interpreter.words.files.places import FindingDict, place_key
from planlang_interpreter.workers.observations import mark

_REMEMBERED_FINDINGS = 30


class ScanFacts(NamedTuple):
    shard: str
    size: int
    most: int
    found: int
    places: dict[str, float]


def scan_facts(sizes: Mapping[LineSpan, int], most: int, findings: list[FindingDict]) -> ScanFacts:
    places = {mark(place_key(f)): round(f["confidence"], 2) for f in findings[:_REMEMBERED_FINDINGS]}
    return ScanFacts(_shard_mark(sizes), sum(sizes.values()), most, min(len(findings), most), places)


def _shard_mark(sizes: Mapping[LineSpan, int]) -> str:
    """Stored scans of one shard are matched by this, so its text must never change."""
    spans = (f"Span(path={s.path!r}, first={s.first}, last={s.last}): {size}" for s, size in sizes.items())
    return mark("{" + ", ".join(spans) + "}")


def verdict_facts(findings: list[FindingDict], said: dict[int, Any]) -> list[tuple[str, bool]]:
    """`said` is by report number."""
    return [
        (mark(place_key(f) + f["claim"]), said[n]["real"]) for n, f in enumerate(findings, 1) if n in said
    ]
