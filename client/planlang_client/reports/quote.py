"""What a person sees before money is spent: the work, the plan and its cost."""

from collections.abc import Iterator
from decimal import ROUND_UP, Context, Decimal

from rich.text import Text

from planlang_client._connection.types import Estimate, Quote
from planlang_client.files.folder import Work
from planlang_client.files.table import Table
from planlang_client.reports.bounds import floor_and_ceiling
from planlang_client.reports.diagnostics import diagnostic_lines
from planlang_client.reports.lines import code, heading, line, paths_by_reason, table, verbatim
from planlang_client.reports.wording import count, money

_COLUMNS_NAMED = 12
# A longer plan that the person has just named would only push its cost off the screen.
_LINES_REPEATED = 40
_ORIGINS = {
    "client": "",
    "lead": "written by the lead model",
    "kept": "kept from an earlier run of this job; --replan has the lead write a new one",
    "fallback": "the built-in plan, since the lead wrote no acceptable one; --replan asks the lead again",
}


def work_lines(work: Work | Table, name: str) -> Iterator[Text]:
    if isinstance(work, Table):
        names = ", ".join(column[:40] for column in work.columns[:_COLUMNS_NAMED])
        more = ", ..." * (len(work.columns) > _COLUMNS_NAMED)
        size = f"{count(len(work.rows), 'row')}, {count(len(work.columns), 'column')} ({names}{more})"
    else:
        lines = sum(text.count("\n") + (not text.endswith("\n")) for text in work.files.values())
        size = f"{count(len(work.files), 'file')}, {count(lines, 'line')}"
    yield line(("Work", "bold"), f"  {name}: {size}")
    yield from paths_by_reason({path: f"skipped ({reason})" for path, reason in work.skipped.items()})


def quote_lines(quote: Quote, budget: Decimal, unit: str, plan_path: str = "plan") -> Iterator[Text]:
    source = quote.plan.rstrip("\n").split("\n")
    if quote.estimate and quote.origin == "client" and plan_path != "plan" and len(source) > _LINES_REPEATED:
        yield heading("Plan", f"{plan_path}, {count(len(source), 'line')}")
    elif quote.plan and (quote.estimate or quote.origin != "client"):
        yield heading("Plan", _ORIGINS[quote.origin])
        yield from code(source, "plan.py")
    if quote.diagnostics:
        yield line()
        yield from map(verbatim, diagnostic_lines(plan_path, quote.plan, quote.diagnostics))
    if not (quote.estimate or quote.cost):
        return
    yield heading("Cost", "expected figures are from a free rehearsal" if quote.estimate else "")
    if quote.estimate:
        yield from _estimate_lines(quote.estimate, budget, unit)
    if quote.cost:
        yield line("  ", floor_and_ceiling(quote.cost, unit))
    driver = [quote.cost.driver] if quote.cost and quote.cost.driver else []
    for note in dict.fromkeys([*driver, *(quote.estimate.notes if quote.estimate else ())]):
        yield line("  ", (note, "dim"))
    yield line()


def _estimate_lines(estimate: Estimate, budget: Decimal, unit: str) -> Iterator[Text]:
    if len(estimate.phases) > 1:
        rows = (
            (phase.title or "-", f"{phase.agents:,}", _about(phase.expected, unit))
            for phase in estimate.phases
        )
        yield from table(("phase", "workers", "expected"), rows, indent=2)
    yield line(
        "  Expected ",
        (_about(estimate.expected, unit), "bold"),
        f" for {count(estimate.agents, 'worker')}. The budget is {money(budget, unit)}.",
    )
    if estimate.to_pay < estimate.expected:
        held = _about(estimate.expected - estimate.to_pay, unit)
        yield line(f"  The ledger holds answers worth {held}. Still to pay: {_about(estimate.to_pay, unit)}.")


def _about(amount: Decimal, unit: str) -> str:
    """An estimate is not worth more than three digits, or its whole part."""
    return money(Context(prec=max(3, amount.adjusted() + 1), rounding=ROUND_UP).plus(amount), unit)
