"""What a person sees before money is spent: the work, the plan and its cost."""

from collections.abc import Iterator
from decimal import Decimal

from rich.text import Text

from planlang_client.reports.diagnostics import diagnostic_lines
from planlang_client.reports.lines import code, heading, line, paths_by_reason, table, verbatim
from planlang_client.reports.wording import count, money
from planlang_client.sdk import Quote, Work

_ORIGINS = {
    "client": "",
    "lead": "written by the lead model",
    "kept": "kept from an earlier run of this job; --replan has the lead write a new one",
    "fallback": "the built-in plan, since the lead wrote no acceptable one; --replan asks the lead again",
}


def work_lines(work: Work, name: str) -> Iterator[Text]:
    lines = sum(text.count("\n") + (not text.endswith("\n")) for text in work.files.values())
    yield line(("Work", "bold"), f"  {name}: {count(len(work.files), 'file')}, {count(lines, 'line')}")
    yield from paths_by_reason({path: f"skipped ({reason})" for path, reason in work.skipped.items()})


def quote_lines(quote: Quote, budget: Decimal, unit: str, plan_path: str = "plan") -> Iterator[Text]:
    if quote.plan and (quote.estimate or quote.origin != "client"):
        yield heading("Plan", _ORIGINS[quote.origin])
        yield from code(quote.plan.rstrip("\n").split("\n"), "plan.py")
    if quote.diagnostics:
        yield line()
        yield from map(verbatim, diagnostic_lines(plan_path, quote.plan, quote.diagnostics))
    if (estimate := quote.estimate) is None:
        return
    yield heading("Cost", "from a free rehearsal")
    if len(estimate.phases) > 1:
        rows = (
            (phase.title or "-", f"{phase.agents:,}", money(phase.expected, unit))
            for phase in estimate.phases
        )
        yield from table(("phase", "workers", "expected"), rows, indent=2)
    yield line(
        "  Expected ",
        (money(estimate.expected, unit), "bold"),
        f" for {count(estimate.agents, 'worker')}. The budget is {money(budget, unit)}.",
    )
    if estimate.to_pay < estimate.expected:
        yield line(f"  Still to pay: {money(estimate.to_pay, unit)}. The ledger holds the other answers.")
    for note in estimate.notes:
        yield line("  ", (note, "dim"))
    yield line()
