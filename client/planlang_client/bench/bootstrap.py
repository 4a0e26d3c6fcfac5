"""Seeded bootstrap intervals, over bugs and runs."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from planlang_client.bench.key import Bug
from planlang_client.bench.scoring import Score

RESAMPLES = 2000
_TAIL = 0.025


@dataclass(frozen=True)
class Interval:
    low: float
    high: float


def interval(resample: Callable[[random.Random], float | None], seed: int = 0) -> Interval | None:
    """The middle 95% of a statistic. `resample` draws the data anew, and gives None if it has no value."""
    dice = random.Random(seed)
    values = sorted(value for _ in range(RESAMPLES) if (value := resample(dice)) is not None)
    if not values:
        return None
    cut = int(len(values) * _TAIL)
    return Interval(values[cut], values[-1 - cut])


def resampled_recall(dice: random.Random, runs: Sequence[Score], bugs: Sequence[Bug]) -> float:
    """Mean recall on `bugs`, with the runs drawn anew. Give two designs the same bugs to pair them."""
    drawn = dice.choices(runs, k=len(runs))
    return sum(bug.id in run.found for run in drawn for bug in bugs) / (len(drawn) * len(bugs))


def recall_interval(runs: Sequence[Score], seed: int = 0) -> Interval | None:
    """Of the mean recall of runs on one benchmark."""
    bugs = runs[0].bugs
    return interval(lambda dice: resampled_recall(dice, runs, dice.choices(bugs, k=len(bugs))), seed)


def precision_interval(runs: Sequence[Score], seed: int = 0) -> Interval | None:
    """Of the runs' pooled precision. Each drawn run's bugs and false places are drawn anew."""

    def resample(dice: random.Random) -> float | None:
        drawn: list[bool] = []
        for run in dice.choices(runs, k=len(runs)):
            counted = [True] * len(run.found) + [False] * len(run.false)
            drawn += dice.choices(counted, k=len(counted))
        return sum(drawn) / len(drawn) if drawn else None

    return interval(resample, seed)
