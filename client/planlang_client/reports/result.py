"""A run's result for a person. A plan may return anything, so nothing here trusts its shape."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rich.text import Text

from planlang_client._connection.types import Excerpt, Result
from planlang_client.reports.lines import (
    code,
    heading,
    line,
    paragraphs,
    paths_by_reason,
    rest,
    status,
    table,
    unbroken,
    value_text,
    verbatim,
)
from planlang_client.reports.wording import count
from planlang_proto.result import FindingJson

Place = tuple[str, int]

SEVERITIES = {"high": "bold red", "medium": "bold yellow", "low": "bold blue"}
_LISTED = 20
_LARGEST_LINE = 2**30


def places(result: Result) -> list[Place]:
    """Where the findings are whose code `result_lines` would like to show."""
    return list(dict.fromkeys(filter(None, map(place_of, split_findings(result.value)[0] or ()))))


def result_lines(result: Result, excerpts: Mapping[Place, Excerpt]) -> Iterator[Text]:
    if result.answers is None:
        yield from _value_lines(result, excerpts)
    elif result.answers:
        yield heading(f"{count(len(result.answers), 'answer')} so far", "the plan has not reached its end")
        for answer in result.answers:
            yield unbroken((f"  {who(answer)}: ", "dim"), value_text(answer.get("value")))
    if result.unverified:
        yield heading(count(len(result.unverified), "unverified finding"), "their skeptics did not answer")
        for finding in result.unverified:
            yield line("  ", (where(finding), "bold"), "  ", value_text(finding.get("claim", "")))
    yield from _test_lines(result)
    yield from gap_lines(result)


def _test_lines(result: Result) -> Iterator[Text]:
    if not result.tests:
        return
    tally = Counter(test["status"] for test in result.tests)
    yield heading(
        count(len(result.tests), "failing test"),
        ", ".join(f"{n} {name}" for name, n in sorted(tally.items())),
    )
    rows = ((status(test["status"]), value_text(test["id"])) for test in result.tests)
    yield from table(("now", "test"), rows, indent=2)


def gap_lines(result: Result) -> Iterator[Text]:
    """What failed, what was not read, and what the plan left out of its result."""
    if result.failures:
        yield heading(count(len(result.failures), "failure"))
        for failure in result.failures[:_LISTED]:
            yield line((f"  {who(failure)}: ", "red"), f"{failure.get('reason')}: {failure.get('message')}")
        yield from rest(result.failures, _LISTED)
    coverage = result.coverage
    if coverage.get("state") == "tracked":
        failed, unread, skipped = (
            coverage.get("failed", []),
            coverage.get("unread", []),
            coverage.get("skipped", []),
        )
        counts = {"failed": len(failed), "unread": len(unread), "skipped": len(skipped)}
        others = "".join(f", {number:,} {name}" for name, number in counts.items() if number)
        total = count(coverage["total"], coverage.get("of", "file"))
        yield line()
        yield line(("Coverage", "bold"), f"  {coverage['answered']:,} of {total} read{others}")
        reasons = {file["path"]: f"failed ({file['cause']})" for file in failed}
        yield from paths_by_reason(reasons | dict.fromkeys(unread, "unread"), style="red")
    for findings, why in (
        (result.set_aside, "set aside by the plan"),
        (result.overflow, "past a scan's limit"),
    ):
        if findings:
            yield line((f"{count(len(findings), 'more finding')} {why}: --json lists them", "dim"))


def split_findings(value: Any) -> tuple[list[FindingJson] | None, dict[str, Any]]:
    """The findings in a result, if it has any shape of an audit's, and its other keys."""
    if (
        isinstance(value, dict)
        and isinstance(bugs := value.get("bugs"), list)
        and all(map(_is_finding, bugs))
    ):
        return bugs, {key: other for key, other in value.items() if key != "bugs"}
    if isinstance(value, list) and value and all(map(_is_finding, value)):
        return value, {}
    return None, {}


def _is_finding(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("file"), str) and "claim" in value


def _value_lines(result: Result, excerpts: Mapping[Place, Excerpt]) -> Iterator[Text]:
    findings, others = split_findings(result.value)
    if findings is None:
        yield verbatim(value_text(result.value, indent=2))
        return
    ranks = list(SEVERITIES)
    severities = [value_text(finding.get("severity", "unranked")) for finding in findings]
    tally = ", ".join(f"{severities.count(name)} {name}" for name in ranks if name in severities)
    yield heading(count(len(findings), "finding") if findings else "No findings", tally)
    if missed := len(result.coverage.get("failed", ())) + len(result.coverage.get("unread", ())):
        yield line((f"  This audit is incomplete: it did not read {count(missed, 'file')}.", "yellow"))
    by_rank = sorted(
        zip(severities, findings, strict=True),
        key=lambda pair: ranks.index(pair[0]) if pair[0] in ranks else len(ranks),
    )
    for severity, finding in by_rank:
        yield from _finding_lines(finding, severity, excerpts)
    if summary := others.get("summary"):
        yield heading("Summary")
        yield from paragraphs(value_text(summary), indent=2)
    for key, other in others.items():
        if key != "summary" and (other or key not in ("left_out", "notes")):
            yield heading("Left unranked" if key == "left_out" else key)
            yield from _other_lines(other)


def _other_lines(value: Any) -> Iterator[Text]:
    if value and isinstance(value, dict) and all(isinstance(text, str) for text in value.values()):
        for name, text in value.items():
            yield line("  ", (name, "bold"))
            yield from paragraphs(text, indent=4)
    else:
        yield verbatim("  " + value_text(value, indent=2).replace("\n", "\n  "))


def _finding_lines(finding: FindingJson, severity: str, excerpts: Mapping[Place, Excerpt]) -> Iterator[Text]:
    details = {key: value for key, value in finding.items() if key not in ("file", "line", "severity")}
    function = details.pop("function", "")
    yield line()
    yield line(
        (severity.upper(), SEVERITIES.get(severity, "bold")),
        "  ",
        (where(finding), "bold"),
        f"  in {value_text(function)}" if function else "",
    )
    yield from paragraphs(value_text(details.pop("claim")), indent=2)
    if (place := place_of(finding)) and (excerpt := excerpts.get(place)) and excerpt.lines:
        yield from code(excerpt.lines, place[0], first=excerpt.first, marked=place[1])
    brief = [
        (key, details.pop(key)) for key in ("confidence", "reports", "votes", "source") if key in details
    ]
    for key, value in details.items():
        if value not in ("", None):
            yield line((f"  {key.replace('_', ' ')}: ", "dim"), value_text(value))
    if brief:
        yield line(("  " + _pairs(brief), "dim"))


def _pairs(pairs: Iterable[tuple[str, Any]]) -> str:
    return ", ".join(
        f"{'from worker' if key == 'source' else key} {value_text(value)}" for key, value in pairs
    )


def place_of(finding: FindingJson) -> Place | None:
    path, number = finding["file"], finding.get("line")
    usable = type(number) is int and 0 < number < _LARGEST_LINE
    return (path.encode(errors="replace").decode(), number) if usable and number else None


def where(finding: FindingJson) -> str:
    return ":".join(value_text(finding[key]) for key in ("file", "line") if key in finding)


def who(entry: Mapping[str, Any]) -> str:
    about = [entry.get("word"), entry.get("label"), f"line {entry['line']}" if entry.get("line") else None]
    name = f"worker {entry['worker']}" if entry.get("worker") else "the plan"
    return f"{name} ({', '.join(filter(None, about))})" if any(about) else name
