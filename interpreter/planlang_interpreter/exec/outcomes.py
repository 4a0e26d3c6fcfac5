"""From the cases of a report to the outcomes that were asked for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from planlang_interpreter.exec.junit import Case

_WORST_LAST = ("passed", "skipped", "failed")


@dataclass(frozen=True)
class CaseOutcome:
    id: str
    passed: bool
    message: str  # empty if it passed
    file: str  # the test's file in the work, or empty if that isn't known


def outcomes(reported: Iterable[Case], ids: Sequence[str] | None) -> list[CaseOutcome]:
    """Sorted by id, since parallel runners report in any order."""
    cases = _merged(reported)
    if ids is None:
        return [_outcome(case) for _, case in sorted(cases.items()) if case.status != "skipped"]

    by_file: dict[str, list[Case]] = {}
    for case in cases.values():
        by_file.setdefault(case.file, []).append(case)
    found: dict[str, CaseOutcome] = {}
    for asked in ids:
        if asked in cases:
            found[asked] = _outcome(cases[asked])
        elif asked and asked in by_file:
            # A file that didn't collect, and now does.
            found[asked] = CaseOutcome(asked, True, "", asked)
            found |= {case.id: _outcome(case) for case in by_file[asked]}
        elif (file := asked.partition("::")[0]) in cases:
            found[asked] = replace(_outcome(cases[file]), id=asked, passed=False)
        else:
            found[asked] = CaseOutcome(
                asked, False, "The test was not reported.", file if file in by_file else ""
            )
    return [found[name] for name in sorted(found)]


def _merged(reported: Iterable[Case]) -> dict[str, Case]:
    """A test may be reported twice, as when it fails and so does its teardown. The worse report counts."""
    cases: dict[str, Case] = {}
    for case in reported:
        if (first := cases.setdefault(case.id, case)) is not case:
            first.status = max(first.status, case.status, key=_WORST_LAST.index)
            first.details += case.details
    return cases


def _outcome(case: Case) -> CaseOutcome:
    heading = ["The test was skipped."] if case.status == "skipped" else []
    return CaseOutcome(case.id, case.status == "passed", "\n".join(heading + case.details), case.file)
