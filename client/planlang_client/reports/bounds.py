"""Floors and ceilings as plain words and as JSON."""

from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import Any

from planlang.cost import Bounds, Cost, Range
from planlang_client.reports.wording import figure, money


@dataclass(frozen=True)
class Terms:
    """What a plan's cost is weighed against."""

    unit: str
    budget: Decimal
    max_agents: int


def cost_record(cost: Cost | None) -> dict[str, Any]:
    """Every figure is null for a plan with errors."""
    if cost is None:
        return dict.fromkeys(("agents", "calls", "cost", "phases", "lines", "models", "driver"))
    return {
        **_figures(cost.total),
        "phases": [{"title": title, **_figures(bounds)} for title, bounds in cost.phases.items()],
        "lines": [{"line": line, **_figures(bounds)} for line, bounds in sorted(cost.lines.items())],
        "models": [{"model": model, **_figures(bounds)} for model, bounds in cost.models.items()],
        "driver": cost.driver,
    }


def span(of: Range[int] | Range[Decimal]) -> str:
    least = figure(Decimal(of.min))
    if of.max is None:
        return f"{least} or more"
    return least if of.min == of.max else f"{least} to {figure(Decimal(of.max))}"


def floor_and_ceiling(cost: Cost, unit: str) -> str:
    total = cost.total
    ceiling = "no ceiling" if total.money.max is None else f"ceiling {money(total.money.max, unit)}"
    workers = f"{span(total.agents)} worker{'s' * (total.agents.max != 1)}"
    return f"Floor {money(total.money.min, unit)}, {ceiling}, for {workers}, whatever the models answer."


def _figures(bounds: Bounds) -> dict[str, Any]:
    return {"agents": asdict(bounds.agents), "calls": asdict(bounds.calls), "cost": asdict(bounds.money)}
