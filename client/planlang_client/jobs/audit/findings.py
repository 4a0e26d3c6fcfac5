"""Holds an audit's result against its work and a baseline. A plan may return anything."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from planlang.work.lines import Lines
from planlang_client._connection.types import Result, Run
from planlang_client.files.folder import Work
from planlang_client.files.repository import Repository
from planlang_client.jobs.audit.baseline import Baseline
from planlang_client.jobs.audit.result import SEVERITIES, Audit, Finding
from planlang_client.reports.lines import value_text
from planlang_client.reports.result import split_findings
from planlang_client.reports.runs import ENDED
from planlang_client.reports.wording import count
from planlang_proto.result import FindingJson

_GRAVEST_FIRST = ("high", "unranked", "medium", "low", "unverified")
_CODE_CHARACTERS = 500


def audit_of(run: Run | None, result: Result | None, work: Work, repository: Repository) -> Audit:
    skipped = {repository.path_of(name): reason for name, reason in work.skipped.items()}
    if run is None or result is None:
        return Audit(skipped=skipped)
    coverage = result.coverage
    if coverage.get("state") == "tracked":
        unread = dict.fromkeys(coverage["unread"], "no worker has read it")
        unread |= {failed["path"]: failed["cause"] for failed in coverage["failed"]}
    else:
        unread = dict.fromkeys(work.files, "no worker has read it")
    ended = run.status in ENDED
    found, others = ([], {}) if result.value == [] else split_findings(result.value)
    bugs = None
    if ended and found is not None:
        graded = [(finding, _severity(finding)) for finding in found]
        graded += [(finding, "unverified") for finding in result.unverified]
        # Here a final line feed starts one more line, as in an editor.
        lines = {name: Lines(work.files.get(name, "") + "\n") for name in {f["file"] for f, _ in graded}}
        bugs = [_bug(finding, severity, lines[finding["file"]], repository) for finding, severity in graded]
        bugs.sort(key=lambda bug: (_GRAVEST_FIRST.index(bug.severity), bug.path, bug.line or 0))
    return Audit(
        run=run,
        result=result,
        findings=bugs,
        summary=value_text(others.get("summary") or ""),
        files_read=len(work.files) - len(unread),
        unread={repository.path_of(name): cause for name, cause in unread.items()},
        skipped=skipped,
        unjudged=len(result.overflow) + sum(f.get("why") == "left out by the plan" for f in result.set_aside),
        problems=list(_problems(run, result, ended, found is not None)),
    )


def against(baseline: Baseline, bugs: Sequence[Finding], repository: Repository) -> list[Finding]:
    """Each entry excuses one finding: in its file or, if that file is gone, wherever its code went."""
    left, known = baseline.copy(), set()
    gone: dict[str, list[str]] = {}
    for path, fingerprint in reversed(baseline):
        if not repository.has(path):
            gone.setdefault(fingerprint, []).append(path)
    for index, bug in enumerate(bugs):
        elsewhere = gone.get(bug.fingerprint, [])
        while elsewhere and not left[elsewhere[-1], bug.fingerprint]:
            elsewhere.pop()
        for path in (bug.path, *elsewhere[-1:]):
            if left[path, bug.fingerprint] > 0:
                left[path, bug.fingerprint] -= 1
                known.add(index)
                break
    return [replace(bug, known=index in known) for index, bug in enumerate(bugs)]


def _problems(run: Run, result: Result, ended: bool, has_findings: bool) -> Iterator[str]:
    if not ended:
        yield f"the run is {run.status}" + (f": {run.message}" if run.message else "")
    elif not has_findings:
        yield "the plan's result is neither the value of report() nor a list of findings"
    elif result.coverage.get("state") != "tracked":
        yield "the plan scanned no file"
    if result.unverified:
        yield f"{count(len(result.unverified), 'finding')} could not be verified"
    for failure in result.failures:
        who = (
            f"worker {failure['worker']}" if failure.get("worker") else f"line {failure['line']} of the plan"
        )
        yield f"{who} failed: {failure['message']}"


def _severity(finding: FindingJson) -> str:
    return next((name for name in SEVERITIES if name == finding.get("severity")), "unranked")


def _bug(finding: FindingJson, severity: str, lines: Lines, repository: Repository) -> Finding:
    number = finding.get("line")
    line = number if type(number) is int and 0 < number <= len(lines) else None
    code, function = lines[line - 1] if line else "", value_text(finding.get("function") or "")
    return Finding(
        path=repository.path_of(finding["file"]),
        line=line,
        code=code.strip()[:_CODE_CHARACTERS],
        function=function,
        claim=value_text(finding.get("claim") or "(no claim)"),
        severity=severity,
        worker=value_text(finding.get("source") or ""),
        fingerprint=_fingerprint(function, code),
    )


def _fingerprint(function: str, code: str) -> str:
    """Not of the line's number, which moves, nor of the claim, which a model words anew each time."""
    bare_name = re.split(r"\.|::|#", function)[-1]
    mark = f"{bare_name}\n{''.join(code.split())}"
    return hashlib.sha256(mark.encode(errors="replace")).hexdigest()[:32]
