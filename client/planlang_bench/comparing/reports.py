"""What `bench compare` prints."""

from collections.abc import Iterator
from dataclasses import asdict
from decimal import Decimal
from statistics import fmean
from typing import Any

from rich.text import Text

from planlang_bench.bootstrap import precision_interval, recall_interval
from planlang_bench.comparing.catalogue import ABLATIONS, MAIN, PASSES, SWEEP, Design
from planlang_bench.comparing.drawing import drawing
from planlang_bench.comparing.hypotheses import HYPOTHESES, UNTESTED, Hypothesis, differences, verdict
from planlang_bench.comparing.runner import Comparison
from planlang_bench.reports import Figures, estimate_text, pair
from planlang_bench.scoring import pooled_precision
from planlang_bench.simulation.profiles import ASSUMPTIONS
from planlang_client.reports.lines import heading, line, table, unbroken
from planlang_client.reports.wording import count, money
from planlang_client.sdk import Settings

_TITLES = {
    MAIN: "Designs",
    ABLATIONS: "Ablations",
    SWEEP: "Shard sizes",
    PASSES: "Passes of the built-in plan",
}


def comparison_record(comparison: Comparison, settings: Settings, bugs: int, simulated: bool) -> Figures:
    """Scripts rely on its keys."""
    return {
        "simulated": simulated,
        "assumptions": ASSUMPTIONS if simulated else (),
        "models": {alias: settings.models[alias].name for alias in ("lead", "worker", "judge")},
        "bugs": bugs,
        "unit": settings.unit,
        "spent": comparison.spent,
        "stopped": comparison.stopped or None,
        "designs": [_design(d, comparison) for d in comparison.designs if d.name in comparison.runs],
        "not_run": comparison.not_run,
        "hypotheses": [_hypothesis(hypothesis, comparison) for hypothesis in HYPOTHESES],
    }


def _design(design: Design, comparison: Comparison) -> dict[str, Any]:
    runs, scores = comparison.runs[design.name], list(comparison.scores(design.name).values())
    return {
        "name": design.name,
        "about": design.about,
        "group": design.group,
        "recall": fmean(score.recall for score in scores),
        "recall_interval": pair(recall_interval(scores)),
        "precision": pooled_precision(scores),
        "precision_interval": pair(precision_interval(scores)),
        "cost": comparison.mean_cost(design.name),
        "runs": [
            {
                "run_id": measured.run.id,
                "replicate": replicate,
                "found": len(measured.score.found),
                "false": len(measured.score.false),
                **asdict(measured.spending),
                "problem": measured.problem or None,
            }
            for replicate, measured in runs.items()
        ],
    }


def _hypothesis(hypothesis: Hypothesis, comparison: Comparison) -> dict[str, Any]:
    found = differences(hypothesis, comparison)
    return {
        "name": hypothesis.name,
        "claim": hypothesis.claim,
        "designs": [hypothesis.first, hypothesis.second],
        "verdict": verdict(hypothesis.rules, found),
        "rules": [
            {
                "measure": rule.title,
                "above": rule.above,
                "difference": seen and seen.value,
                "difference_interval": seen and pair(seen.interval),
            }
            for rule, seen in zip(hypothesis.rules, found, strict=True)
        ],
    }


def comparison_lines(record: Figures) -> Iterator[Text]:
    models = ", ".join(dict.fromkeys(record["models"].values()))
    yield line((f"{count(record['bugs'], 'bug')}, with {models}", "bold"))
    if record["simulated"]:
        yield line(("SIMULATED: this model knows the key. No figure here is a real model's.", "yellow"))
    yield line(("In brackets: 95% bootstrap intervals. Costs are a run's mean, at full price.", "dim"))
    label = "simulated" if record["simulated"] else ""

    for group, title in _TITLES.items():
        if designs := [design for design in record["designs"] if design["group"] == group]:
            yield heading(title, label)
            header = ("design", "runs", "recall", "precision", record["unit"], "")
            yield from table(header, map(_row, designs), indent=2)

    if tested := [h for h in record["hypotheses"] if h["verdict"] != UNTESTED]:
        yield heading("Hypotheses", label)
        rows = [(h["name"], h["verdict"], h["claim"], _grounds(h)) for h in tested]
        yield from table(("", "verdict", "claim", "difference"), rows, indent=2)
        if others := [
            f"{h['name']} ({', '.join(h['designs'])})" for h in record["hypotheses"] if h not in tested
        ]:
            yield line((f"  Not tested, for want of these designs' findings: {', '.join(others)}", "dim"))

    drawn = [design for design in record["designs"] if design["group"] in (MAIN, PASSES)]
    if len(drawn) > 1:
        yield heading("Recall against cost", label)
        points = {design["name"]: (float(design["cost"]), design["recall"]) for design in drawn}
        yield from (unbroken("  ", row) for row in drawing(points, record["unit"]))

    if problems := list(_problems(record)):
        yield heading("Problems")
        yield from (line("  ", problem) for problem in problems)
    if record["assumptions"]:
        yield heading("Assumed by the simulation")
        yield from (line("  ", assumption) for assumption in record["assumptions"])
    else:
        yield line()
        yield line(f"Spent {money(record['spent'], record['unit'])} in all.")


def _row(design: Figures) -> tuple[str, ...]:
    return (
        design["name"],
        str(len(design["runs"])),
        estimate_text(design, "recall"),
        "none" if design["precision"] is None else estimate_text(design, "precision"),
        f"{Decimal(format(design['cost'], '.3g')):,f}",
        design["about"],
    )


def _grounds(hypothesis: Figures) -> str:
    return "; ".join(
        f"{rule['measure']} {estimate_text(rule, 'difference')}, to be above {rule['above']:g}"
        for rule in hypothesis["rules"]
    )


def _problems(record: Figures) -> Iterator[str]:
    for design in record["designs"]:
        for run in design["runs"]:
            if run["problem"]:
                yield f"{design['name']}, run {run['run_id']}, is counted though {run['problem']}"
    yield from (f"{name} was not run: {why}" for name, why in record["not_run"].items())
