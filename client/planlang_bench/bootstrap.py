"""Seeded bootstrap intervals, over bugs and runs."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from planlang_bench.scoring import PlaceKey, Score, place_of

RESAMPLES = 2000
_TAIL = 0.025

Tally = tuple[int, int]
"""Bugs found, and false places."""


@dataclass(frozen=True)
class Interval:
    low: float
    high: float


class Resamples:
    """Runs meet the same bugs and much the same false places, so those are drawn once for all runs."""

    def __init__(self, runs: Sequence[Score]) -> None:
        self._found = [run.found for run in runs]
        self._false = [set(map(place_of, run.false)) for run in runs]
        self.bugs = [bug.id for bug in runs[0].bugs]
        self.places = sorted(set().union(*self._false))

    def resampled(self, dice: random.Random) -> tuple[list[str], list[PlaceKey]]:
        """The number of bugs is fixed, but that of false places is not: it is drawn as a Poisson count."""
        count, time = 0, dice.expovariate(1)
        while time < len(self.places):
            count, time = count + 1, time + dice.expovariate(1)
        return dice.choices(self.bugs, k=len(self.bugs)), dice.choices(self.places, k=count)

    def tally(self, runs: Sequence[int], bugs: Sequence[str], places: Sequence[PlaceKey]) -> Tally:
        return (
            sum(sum(map(self._found[run].__contains__, bugs)) for run in runs),
            sum(sum(map(self._false[run].__contains__, places)) for run in runs),
        )


def interval(
    resample: Callable[[random.Random], float | None], cases: int, least: float = 0
) -> Interval | None:
    """The middle 95% of a statistic. `resample` draws the data anew, and gives None if it has no value.

    Where all `cases` agree, so do all resamples. The exact binomial margin then stands in, from `least` to 1.
    """
    dice = random.Random(0)
    values = sorted(value for _ in range(RESAMPLES) if (value := resample(dice)) is not None)
    if not values:
        return None
    cut = int(len(values) * _TAIL)
    low, high = values[cut], values[-1 - cut]
    if low < high:
        return Interval(low, high)
    margin = 1 - math.pow(_TAIL, 1 / cases)
    return Interval(max(low - margin, least), min(high + margin, 1))


def recall_interval(runs: Sequence[Score]) -> Interval | None:
    """Of the mean recall of runs on one benchmark."""
    draws = Resamples(runs)

    def resample(dice: random.Random) -> float:
        drawn = dice.choices(range(len(runs)), k=len(runs))
        found, _ = draws.tally(drawn, dice.choices(draws.bugs, k=len(draws.bugs)), ())
        return found / (len(runs) * len(draws.bugs))

    return interval(resample, len(draws.bugs))


def precision_interval(runs: Sequence[Score]) -> Interval | None:
    """Of the runs' pooled precision."""
    draws = Resamples(runs)

    def resample(dice: random.Random) -> float | None:
        found, false = draws.tally(dice.choices(range(len(runs)), k=len(runs)), *draws.resampled(dice))
        return found / (found + false) if found + false else None

    return interval(resample, len(draws.places) + len({bug for run in runs for bug in run.found}))
