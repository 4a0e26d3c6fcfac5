"""Runs each design several times, under one budget. The runs themselves are its only state.

Run N of every design is replicate N. So a design's runs are independent, and two designs that ask the same
question in the same replicate share its answer, which pairs them and saves money.
"""

import contextlib
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from decimal import Decimal
from pathlib import Path

from planlang_bench.audits import AuditReport
from planlang_bench.comparing.catalogue import Design, Spending
from planlang_bench.key import AUDITED, Key
from planlang_bench.scoring import Score, score
from planlang_client.errors import PlanlangError
from planlang_client.jobs.audit.job import audit_order
from planlang_client.sdk import Client, Order, Run

_ENDED = ("completed", "partial", "refused")


@dataclass(frozen=True)
class Measured:
    """One run. If it has a `problem` but no result, it counts as having found nothing."""

    run: Run
    score: Score
    spending: Spending
    problem: str = ""


@dataclass
class Comparison:
    """`runs` is by design and replicate. `stopped` says why some are still to be made."""

    designs: Sequence[Design]
    runs: dict[str, dict[int, Measured]] = field(default_factory=dict)
    not_run: dict[str, str] = field(default_factory=dict)
    spent: Decimal = Decimal(0)
    stopped: str = ""

    def scores(self, name: str) -> dict[int, Score]:
        return {replicate: measured.score for replicate, measured in self.runs.get(name, {}).items()}

    def mean_cost(self, name: str) -> Decimal:
        return sum((run.spending.cost for run in self.runs[name].values()), Decimal(0)) / len(self.runs[name])


class _Stopped(Exception):
    """It can go on once the cause is gone."""


class ComparisonRunner:
    """`common` has what all orders share. `fact_sheets` are those of a recording, by replicate."""

    def __init__(self, client: Client, key: Key, common: Order, fact_sheets: Mapping[int, str]) -> None:
        self._client, self._key, self._common, self._fact_sheets = client, key, common, fact_sheets
        settings = client.describe().settings
        self._models = [settings.unit, {alias: asdict(model) for alias, model in settings.models.items()}]
        self._name = f"bench {self._mark(common)}"
        # Oldest first, so that the newest run of each order stays.
        self._made = {
            run.id: run
            for run in reversed(list(client.list_runs()))
            if run.order.project.startswith(self._name)
        }

    @property
    def spent(self) -> Decimal:
        """By all runs with this benchmark, these models and this run budget, earlier commands' too."""
        return sum((run.usage.spent for run in self._made.values()), Decimal(0))

    def compare(
        self, designs: Sequence[Design], runs: int, budget: Decimal, tell: Callable[[str, int], None]
    ) -> Comparison:
        comparison = Comparison(designs)
        for replicate, design in _in_turn(designs, runs):
            needed = [comparison.runs.get(name, {}).get(replicate) for name in design.needs]
            spendings = [measured.spending for measured in needed if measured and measured.spending.cost]
            if len(spendings) < len(needed):
                if not comparison.stopped:
                    comparison.not_run[design.name] = f"it needs the costs of {' and '.join(design.needs)}"
                continue
            order = self.order(design, replicate, spendings)
            run = self._latest(order)
            if not (run and self._is_over(run)):
                if comparison.stopped:
                    continue
                tell(design.name, replicate)
                try:
                    run = self._drive(order, run, budget)
                except _Stopped as stop:
                    comparison.stopped = str(stop)
                    continue
            if run.usage.agents or run.usage.calls:
                comparison.runs.setdefault(design.name, {})[replicate] = self._measure(run)
            else:
                comparison.not_run[design.name] = run.message or "it starts no worker"
        comparison.spent = self.spent
        return comparison

    def order(self, design: Design, replicate: int, spendings: Sequence[Spending] = ()) -> Order:
        args = {**design.args, **design.sized(*spendings)}
        order = replace(self._common, plan=design.plan, job=design.name, args=args, replicate=replicate)
        if not design.plan:
            # With a plan to fall back on, D could be credited with the built-in plan's result.
            order = replace(audit_order(order, Path(AUDITED)), fallback_plan="", project="")
        # The project marks the run, for a later command to find. It also keeps D from using a kept plan.
        sheet = "" if design.plan else self._fact_sheets.get(replicate, "")
        return replace(order, project=f"{self._name} {self._mark(order)}", fact_sheet=sheet)

    def _mark(self, order: Order) -> str:
        budget = order.budget and order.budget.normalize()
        text = json.dumps([self._models, asdict(replace(order, budget=budget))], sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def _latest(self, order: Order) -> Run | None:
        return next(
            (run for run in reversed(self._made.values()) if run.order.project == order.project), None
        )

    def _is_over(self, run: Run) -> bool:
        """Whether it has ended through its own doing, and not through the endpoint's or the user's."""
        out_of_money = run.stop_reason == "max_cost" and run.allowance >= run.budget
        own_fault = run.stop_reason in ("plan_error", "resource_limit", "invalid_output", "max_agents")
        return run.status in _ENDED or (run.status in ("paused", "failed") and (out_of_money or own_fault))

    def _drive(self, order: Order, run: Run | None, budget: Decimal) -> Run:
        assert order.budget is not None
        # A run that has stopped may still have calls under way, which are billed later.
        self._made |= {
            made.id: self._client.get_run(made.id) for made in self._made.values() if made.usage.reserved
        }
        others = (made.usage for made in self._made.values() if not run or made.id != run.id)
        left = budget - sum(usage.spent + usage.reserved for usage in others)
        used = run.usage.spent if run else Decimal(0)
        allow = order.budget if order.replay else min(order.budget, left)
        if allow <= used and allow < order.budget:
            raise _Stopped("the budget is used up")
        if run is None:
            run = self._client.submit(order, allow=allow)
        elif run.status != "running":
            run = self._client.resume(run.id, allow=allow, retry_failed=run.status == "failed")
        try:
            run = self._made[run.id] = self._client.wait(run.id)
        except KeyboardInterrupt:
            # A server would go on spending.
            with contextlib.suppress(PlanlangError):
                self._client.cancel(run.id)
            raise
        if self._is_over(run):
            return run
        if run.stop_reason == "max_cost":
            raise _Stopped("the budget is used up")
        raise _Stopped(f"run {run.id} is {run.status}: {run.message}")

    def _measure(self, run: Run) -> Measured:
        # After `resume --retry-failed`, each worker is listed again, as ID@2 and so on.
        workers = {
            worker.id.partition("@")[0]: worker for worker in self._client.list_workers(run.id)
        }.values()
        cost = sum((worker.price for worker in workers), Decimal(0))
        if run.status == "paused":  # A worker that was cut short has no price yet.
            cost = max(cost, run.usage.spent)
        findings = AuditReport.of_run(self._client.get_result(run.id)).findings
        problem = "" if run.status == "completed" else f"{run.status}: {run.message}"
        spending = Spending(cost, sum(worker.calls for worker in workers))
        return Measured(self._client.get_run(run.id), score(self._key, findings), spending, problem)


def _in_turn(designs: Sequence[Design], runs: int) -> Iterator[tuple[int, Design]]:
    """Every design's first run comes before any second, so a budget that runs out favours none."""
    return ((replicate, design) for replicate in range(1, runs + 1) for design in designs)
