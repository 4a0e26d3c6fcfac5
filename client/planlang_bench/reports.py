"""What `bench build` and `bench score` print."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from rich.text import Text

from planlang_bench.audits import AuditReport, Loss
from planlang_bench.bootstrap import Interval, precision_interval, recall_interval
from planlang_bench.key import Key
from planlang_bench.scoring import Score, score
from planlang_client.reports.lines import heading, line, table
from planlang_client.reports.wording import count

Figures = Mapping[str, Any]


def build_lines(manifest: Figures) -> Iterator[Text]:
    size = f"{count(manifest['files'], 'file')} ({manifest['lines']:,} lines, {manifest['tokens']:,} tokens)"
    yield line((count(manifest["bugs"], "proven bug"), "bold"), f" in {size}, with seed {manifest['seed']}")
    yield line("  ", ", ".join(f"{number} {kind}" for kind, number in manifest["kinds"].items() if number))
    if not manifest["kinds_even"]:
        yield line(("  The library has too few bugs of some kinds, so others stand in.", "yellow"))

    yield heading("Files")
    reasons = [
        ("eligible", len(manifest["eligible"])),
        *Counter(manifest["ineligible"].values()).most_common(),
    ]
    yield from (line(f"  {number:>5,}  {reason}") for reason, number in reasons)

    leaks, hidden = manifest["leak_tests"], manifest["hidden_share"]
    yield heading("Leak tests", "passed" if leaks["passed"] else "FAILED")
    rows = [
        (name.replace("_", " "), f"{auroc:.3f}", f"{leaks['auroc_among_all_files'][name]:.3f}")
        for name, auroc in leaks["auroc"].items()
    ]
    yield from table(("feature", "AUROC among eligible files", "among all (not tested)"), rows, indent=2)
    yield line(
        f"  Buggy files lost {hidden['buggy']:.0%} of their examples, and clean ones {hidden['clean']:.0%}."
    )


def score_record(key: Key, audit: AuditReport) -> Figures:
    """Scripts rely on its keys."""
    scored, losses = score(key, audit.findings), audit.losses(key)

    def recall(part: Score) -> dict[str, Any]:
        lost = Counter(losses[bug.id] for bug in part.bugs if bug.id in losses)
        return {
            "bugs": len(part.bugs),
            "found": len(part.found),
            "recall": part.recall,
            "recall_interval": pair(recall_interval([part])),
            "lost": {loss.value: lost[loss] for loss in Loss},
        }

    places = ("id", "path", "function", "line", "operator")
    return {
        **recall(scored),
        "false": len(scored.false),
        "precision": scored.precision,
        "precision_interval": pair(precision_interval([scored])),
        "kinds": {kind: recall(scored.of_kind(kind)) for kind in sorted({bug.operator for bug in key.bugs})},
        "missed": [
            {**{name: getattr(bug, name) for name in places}, "lost": losses[bug.id].value}
            for bug in key.bugs
            if bug.id in losses
        ],
        "false_findings": [asdict(finding) for finding in scored.false],
    }


def score_lines(record: Figures) -> Iterator[Text]:
    found = f"{record['found']} of {count(record['bugs'], 'bug')}"
    yield line(("Recall     ", "bold"), estimate_text(record, "recall"), f"  {found}")
    if record["precision"] is None:
        yield line(("Precision  ", "bold"), "none: there are no findings")
    else:
        false = f"{record['found']} true, {record['false']} false"
        yield line(("Precision  ", "bold"), estimate_text(record, "precision"), f"  {false}")
    yield line(("In brackets: 95% bootstrap intervals.", "dim"))

    yield heading("By kind")
    losses = [loss for loss, number in record["lost"].items() if number]
    rows = [
        (
            kind,
            f"{part['found']}/{part['bugs']}",
            estimate_text(part, "recall"),
            *(str(part["lost"][n]) for n in losses),
        )
        for kind, part in [*record["kinds"].items(), ("all", record)]
    ]
    yield from table(("kind", "found", "recall", *losses), rows, indent=2)

    if record["missed"]:
        yield heading("Missed")
        missed = [
            (bug["id"], bug["lost"], bug["operator"], f"{bug['path']}:{bug['line']} in {bug['function']}")
            for bug in record["missed"]
        ]
        yield from table(("bug", "lost", "kind", "place"), missed, indent=2)


def pair(interval: Interval | None) -> list[float] | None:
    return [interval.low, interval.high] if interval else None


def estimate_text(record: Figures, name: str) -> str:
    low, high = record[f"{name}_interval"]
    return f"{record[name]:.2f} [{low:.2f}, {high:.2f}]"
