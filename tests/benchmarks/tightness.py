"""Ceilings against the most workers that a model can cause: `uv run python -m tests.benchmarks.tightness`.

The worst case is searched for, by running each sample plan in the oracle. A search can only fall short of
it, so the true ratios are at most these.
"""

import math
import statistics

from planlang.checker import check
from tests.language.plans import SAMPLES, check_context, plans_in, read
from tests.support.extreme_models import HABITS, Extreme
from tests.support.oracle import Oracle


def most_workers(plan, context):
    """From each of a few extremes, changes one stats at a time for as long as that starts more workers."""
    work = context.work
    files = work if work.kind == "files" else {}
    rows = [] if files else [dict(zip(work.columns, row, strict=True)) for row in work.rows]

    def run(usual, statistics):
        model = Extreme(0, usual, statistics=statistics, names=files.paths if files else ())
        oracle = Oracle(files, context.budget, rows=rows, model=model)
        oracle.run(plan)
        return oracle.agents, list(model.choices)

    ceiling, best = check(plan, context).cost.total.agents.max, 0
    for usual in ("most", "in turn", "mostly most", "random"):
        statistics, before = {}, -1
        most, points = run(usual, statistics)
        while before < most < ceiling:
            before = most
            for point, stats in [(point, stats) for point in points for stats in HABITS]:
                if most < ceiling and (tried := run(usual, statistics | {point: stats}))[0] > most:
                    (most, points), statistics[point] = tried, stats
        if (best := max(best, most)) >= ceiling:
            break
    return best


def main():
    ratios = []
    for path in plans_in(SAMPLES / "valid"):
        plan = read(path)
        ceiling = check(plan, check_context(plan)).cost.total.agents.max
        assert ceiling is not None, f"{path.stem} has no ceiling"
        reached = most_workers(plan, check_context(plan))
        assert reached <= ceiling, f"{path.stem} started {reached} workers, above its ceiling of {ceiling}"
        ratios.append(ceiling / reached)
        print(f"{ratios[-1]:6.2f}  ceiling {ceiling:5}  reached {reached:5}  {path.stem}", flush=True)
    ratios.sort()
    median, nine_in_ten = statistics.median(ratios), ratios[math.ceil(0.9 * len(ratios)) - 1]
    print(f"{len(ratios)} plans, {ratios.count(1)} exact: median {median:.2f},", end=" ")
    print(f"nine in ten within {nine_in_ten:.2f}, loosest {ratios[-1]:.2f}")
    assert median <= 1.1
    assert nine_in_ten <= 2


if __name__ == "__main__":
    main()
