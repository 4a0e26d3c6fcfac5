"""What comparable runs have used, and the limits that this suggests."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_UP, Context, Decimal

from rich.text import Text

from planlang_client._connection.types import Run, Worker
from planlang_client.reports.lines import heading, line, table
from planlang_client.reports.runs import ENDED
from planlang_client.reports.wording import count, money

RUNS_NEEDED = 5
_MARGIN = Decimal("1.25")


@dataclass(frozen=True)
class Group:
    """The workers of one role and model in one phase. `cost` is at full price."""

    phase: str
    role: str
    model: str
    agents: int
    failed: int
    calls: int
    most_calls: int
    tool_uses: dict[str, int]
    cost: Decimal


@dataclass(frozen=True)
class RunUsage:
    run_id: str
    status: str
    calls: int
    cost: Decimal
    groups: list[Group]
    counts: bool
    """Whether it is evidence for a limit: it reached its end, and did more than repeat stored answers."""


@dataclass(frozen=True)
class CallLimit:
    phase: str
    role: str
    max_calls: int


@dataclass(frozen=True)
class Suggestion:
    runs: int
    budget: Decimal
    max_steps: int
    workers: list[CallLimit]


def usage_of(run: Run, workers: Sequence[Worker]) -> RunUsage:
    alike: dict[tuple[str, str, str], list[Worker]] = {}
    for worker in workers:
        alike.setdefault((worker.phase, worker.role or "worker", worker.model), []).append(worker)
    groups = [
        Group(
            *name,
            agents=len(members),
            failed=sum(worker.status == "failed" for worker in members),
            calls=sum(worker.calls for worker in members),
            most_calls=max(worker.calls for worker in members),
            tool_uses=dict(sorted(sum((Counter(w.tool_uses) for w in members), Counter[str]()).items())),
            cost=sum((worker.price for worker in members), Decimal(0)),
        )
        for name, members in alike.items()
    ]
    counts = run.status in ENDED and run.usage.calls > run.usage.cached
    cost = sum((group.cost for group in groups), Decimal(0))
    return RunUsage(run.id, run.status, sum(group.calls for group in groups), cost, groups, counts)


def suggestion(used: Sequence[RunUsage]) -> Suggestion | None:
    """A quarter above the most that any of them needed."""
    runs = [run for run in used if run.counts]
    if len(runs) < RUNS_NEEDED:
        return None
    most: dict[tuple[str, str], int] = {}
    for group in (group for run in runs for group in run.groups if group.tool_uses):
        most[group.phase, group.role] = max(most.get((group.phase, group.role), 0), group.most_calls)
    return Suggestion(
        runs=len(runs),
        budget=Context(prec=3, rounding=ROUND_UP).plus(max(run.cost for run in runs) * _MARGIN),
        max_steps=math.ceil(max(run.calls for run in runs) * _MARGIN),
        workers=[CallLimit(*name, math.ceil(calls * _MARGIN)) for name, calls in most.items()],
    )


def history_lines(used: Sequence[RunUsage], suggested: Suggestion | None, unit: str) -> Iterator[Text]:
    for run in used:
        yield heading(
            f"Run {run.run_id}",
            f"{run.status}, {count(run.calls, 'call')}, {money(run.cost, unit)} at full price",
        )
        rows = (
            (
                group.phase[:30],
                group.role,
                group.model,
                f"{group.agents:,}" + f" ({group.failed:,} failed)" * bool(group.failed),
                f"{group.calls:,}",
                f"{group.most_calls:,}",
                money(group.cost, unit),
                ", ".join(f"{name} {uses:,}" for name, uses in group.tool_uses.items()),
            )
            for group in run.groups
        )
        yield from table(
            ("phase", "role", "model", "workers", "calls", "most by one", "cost", "tools"), rows, indent=2
        )
    if suggested is None:
        so_far = sum(run.counts for run in used)
        yield heading(
            "No limits to suggest yet", f"that takes {RUNS_NEEDED} comparable runs; so far: {so_far}"
        )
        return
    yield heading(
        "Suggested limits", f"a quarter above the most that {suggested.runs} runs needed; nothing was changed"
    )
    yield line(f"  --budget {suggested.budget.normalize():f}")
    yield line(f"  limits.max_steps = {suggested.max_steps}")
    for limit in suggested.workers:
        yield line(
            f"  max_calls={limit.max_calls} for the role {limit.role}",
            f" in {limit.phase}" * bool(limit.phase),
        )
