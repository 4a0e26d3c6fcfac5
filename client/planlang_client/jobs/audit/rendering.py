"""An audit as continuous integration sees it: what is new, what was not read, and whether it passes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from rich.text import Text

from planlang_client._connection.types import Run
from planlang_client.jobs.audit.changes import Changes
from planlang_client.reports.lines import line, paths_by_reason
from planlang_client.reports.wording import count

SEVERITIES = ("high", "medium", "low")


@dataclass(frozen=True, kw_only=True)
class Finding:
    """`path` starts at the repository's root. `line` is None if the finding names none that exists."""

    path: str
    line: int | None
    code: str
    function: str
    claim: str
    severity: str
    """One of `SEVERITIES`, `unranked` or `unverified`."""
    worker: str
    fingerprint: str
    known: bool = False
    """Whether the baseline has it."""

    def reaches(self, severity: str) -> bool:
        """One that nobody ranked may be of any severity."""
        return self.severity in ("unranked", *SEVERITIES[: SEVERITIES.index(severity) + 1])


@dataclass(frozen=True, kw_only=True)
class Audit:
    run: Run | None = None
    """None if no file had to be read."""
    bugs: Sequence[Finding] | None = ()
    """The gravest first. None if the run gave no findings to go by."""
    summary: str = ""
    files_read: int = 0
    unread: Mapping[str, str] = field(default_factory=dict)
    skipped: Mapping[str, str] = field(default_factory=dict)
    problems: Sequence[str] = ()
    """What else keeps it from being complete."""
    unjudged: int = 0
    """Findings that a scan's limit or the plan dropped before any vote."""
    changes: Changes | None = None
    has_baseline: bool = False
    fail_on: str | None = None

    @property
    def complete(self) -> bool:
        return not (self.unread or self.problems)

    @property
    def failing(self) -> list[Finding]:
        return [
            bug for bug in self.bugs or () if self.fail_on and not bug.known and bug.reaches(self.fail_on)
        ]

    @property
    def caveat(self) -> str:
        dropped = f"A limit or the plan dropped {count(self.unjudged, 'more finding')} before any vote"
        return f"{dropped}. A larger budget may check more." if self.unjudged else ""

    @property
    def tally(self) -> str:
        """In our words alone, with no text of a model or the work."""
        if self.bugs is None:
            return "no result"
        new = [bug.severity for bug in self.bugs if not bug.known]
        noun = "new finding" if self.has_baseline else "finding"
        kinds = ", ".join(f"{new.count(name):,} {name}" for name in dict.fromkeys(new))
        known = f", {len(self.bugs) - len(new):,} in the baseline" if len(self.bugs) > len(new) else ""
        return (f"{count(len(new), noun)} ({kinds})" if new else f"no {noun}s") + known


def audit_record(audit: Audit) -> dict[str, Any]:
    return {
        "complete": audit.complete,
        "failing": len(audit.failing),
        "findings": None if audit.bugs is None else [asdict(bug) for bug in audit.bugs],
        "changes": audit.changes and asdict(audit.changes),
    }


def change_lines(changes: Changes) -> Iterator[Text]:
    yield line(("Changes", "bold"), f"  since {changes.since}, from the merge base {changes.base[:10]}")
    renamed = {f"{old} to {new}": "renamed" for new, old in changes.renamed.items()}
    yield from paths_by_reason(renamed | dict.fromkeys(changes.deleted, "deleted"))


def verdict_lines(audit: Audit) -> Iterator[Text]:
    if audit.run and audit.run.status == "completed":  # Any other status has said what is wrong.
        yield from (line((f"This audit is incomplete: {problem}.", "yellow")) for problem in audit.problems)
    if audit.bugs is not None and audit.has_baseline:
        yield line(f"Against the baseline: {audit.tally}.")
        places = {f"{bug.path}:{bug.line or 1}": "new" for bug in audit.bugs if not bug.known}
        yield from paths_by_reason(places)
    if audit.failing:
        yield line(
            (f"--fail-on {audit.fail_on} is met by {count(len(audit.failing), 'finding')}.", "bold red")
        )
