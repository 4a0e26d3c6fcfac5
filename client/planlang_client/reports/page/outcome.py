"""What the run found, and what it missed. A plan may return anything, so nothing here trusts its shape."""

from collections.abc import Mapping
from typing import Any

from planlang_client._connection.types import Excerpt, Result
from planlang_client.reports.lines import value_text
from planlang_client.reports.page.highlighting import highlighted, highlighted_excerpt
from planlang_client.reports.result import SEVERITIES, Place, place_of, split_findings, where, who
from planlang_client.reports.wording import count
from planlang_proto.result import FindingJson

_LONGEST_VALUE = 200_000
_IN_THE_HEADING = ("file", "line", "severity", "function", "claim", "source")


def result_data(result: Result, excerpts: Mapping[Place, Excerpt]) -> dict[str, Any]:
    findings, others = split_findings(result.value)
    summary = others.pop("summary", "")
    values = {name.replace("_", " "): value for name, value in others.items() if value}
    if findings is None and result.answers is None:
        values = {"": result.value}
    elif result.answers:
        values = {f"{count(len(result.answers), 'answer')} so far": result.answers}
    ranks = {name: rank for rank, name in enumerate(SEVERITIES)}
    listed = [_finding(finding, excerpts) for finding in findings or ()]
    left_out = {
        "Unverified: their skeptics did not answer": result.unverified,
        "Set aside by the plan": result.set_aside,
        "Past a scan's limit": result.overflow,
    }
    patch = result.patch.decode(errors="backslashreplace").replace("\r\n", "\n").rstrip("\n")
    return {
        "ended": result.answers is None,
        "findings": None if findings is None else sorted(listed, key=lambda f: ranks.get(f["severity"], 9)),
        "summary": value_text(summary or ""),
        "values": [(name, _cut(value_text(value, indent=2))) for name, value in values.items()],
        "leftOut": [(why, [_finding(f, {}) for f in some]) for why, some in left_out.items() if some],
        "tests": [(test["status"], value_text(test["id"])) for test in result.tests],
        "patch": highlighted(_cut(patch), "run.diff") if patch else None,
    }


def coverage_data(result: Result) -> dict[str, Any]:
    coverage = result.coverage
    gaps = {
        "failed": [(value_text(entry["path"]), entry["cause"]) for entry in coverage.get("failed", ())],
        "unread": [
            (value_text(path), "the plan never asked about it") for path in coverage.get("unread", ())
        ],
        "skipped": [(entry["path"], entry["reason"]) for entry in coverage.get("skipped", ())],
    }
    return {
        "tracked": coverage.get("state") == "tracked",
        "counts": [
            ("read", coverage.get("answered", 0)),
            *((name, len(some)) for name, some in gaps.items()),
        ],
        "gaps": [(name, *entry) for name, some in gaps.items() for entry in some],
        "failures": [
            {
                "worker": failure["worker"],
                "who": who(failure),
                "why": f"{failure['reason']}: {failure['message']}",
            }
            for failure in result.failures
        ],
    }


def _finding(finding: FindingJson, excerpts: Mapping[Place, Excerpt]) -> dict[str, Any]:
    shown: dict[str, Any] = {name: value_text(finding.get(name) or "") for name in _IN_THE_HEADING[2:]}
    shown["where"] = where(finding)
    shown["details"] = [
        (name.replace("_", " "), value_text(value))
        for name, value in finding.items()
        if name not in _IN_THE_HEADING and value not in ("", None)
    ]
    if excerpts and (place := place_of(finding)) and (excerpt := excerpts.get(place)) and excerpt.lines:
        lines = highlighted_excerpt(excerpt.lines, place[0])
        shown["code"] = {"lines": lines, "first": excerpt.first, "marked": place[1]}
    return shown


def _cut(text: str) -> str:
    rest = len(text) - _LONGEST_VALUE
    return (
        f"{text[:-rest]}\n[{count(rest, 'more character')}: `planlang result` has them all]"
        if rest > 0
        else text
    )
