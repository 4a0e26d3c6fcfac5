"""How likely each place is to be reported and upheld.

A place keeps its own chances from call to call. Independent draws would overrate more passes and skeptics.
"""

import ast
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from statistics import fmean

from planlang.work import Folder
from planlang_bench.building.examples import Module
from planlang_bench.key import Key
from planlang_bench.scoring import ReportedPlace
from planlang_bench.simulation.profiles import (
    CHARACTERS_PER_TOKEN,
    STUDY_DECOYS,
    STUDY_TOKENS,
    Profile,
)

_DRAWS = 20_000


@dataclass(frozen=True)
class Suspect:
    """A bug or a decoy. `ease` is its chance in a usual pass, and `credit` that of a real vote."""

    at: ReportedPlace
    ease: float
    credit: float

    def chance(self, attention: float) -> float:
        return 1 - math.pow(1 - self.ease, attention)


class Chances:
    def __init__(self, profile: Profile, key: Key, files: Mapping[str, str]) -> None:
        self._profile = profile
        bugs = [ReportedPlace(bug.path, bug.function, bug.line) for bug in key.bugs]
        dice = random.Random(_seed(bugs))
        self.false_positive_rate, steadiness = _votes(profile.false_places_by_votes)
        self.by_path: dict[str, list[Suspect]] = {}
        for spots, ease, rate in (
            (bugs, profile.bug_ease, profile.true_positive_rate),
            (_decoys(bugs, files, dice), profile.decoy_ease, self.false_positive_rate),
        ):
            eases = _spread(ease, len(spots), dice)
            credits = _spread((rate * steadiness, (1 - rate) * steadiness), len(spots), dice)
            for place in map(Suspect, spots, eases, credits):
                self.by_path.setdefault(place.at.path, []).append(place)

    def attention(self, tokens: float, position: float) -> float:
        """How many usual passes one reading is worth, that far (0 to 1) into a shard of that size."""
        profile = self._profile
        by_size = _between(profile.recall_by_shard, tokens) / profile.recall_by_shard[profile.usual_shard]
        by_quarter = profile.recall_by_quarter[min(int(position * 4), 3)] / fmean(profile.recall_by_quarter)
        return _passes_for(profile.bug_ease, round(by_size * by_quarter, 3))


def _seed(bugs: Sequence[ReportedPlace]) -> str:
    """Every simulated figure in the manual rests on this text."""
    listed = (f"Finding(path={bug.path!r}, function={bug.function!r}, line={bug.line})" for bug in bugs)
    return f"[{', '.join(listed)}]"


@cache
def _passes_for(ease: tuple[float, float], gain: float) -> float:
    """The number of passes, whole or not, that find `gain` times as many bugs as one does."""
    a, b = ease
    missed, low, high = 1 - gain * a / (a + b), 0.0, 1000.0
    for _ in range(30):
        passes = (low + high) / 2
        left = math.lgamma(b + passes) - math.lgamma(b) + math.lgamma(a + b) - math.lgamma(a + b + passes)
        low, high = (passes, high) if math.exp(left) > missed else (low, passes)
    return passes


def _between(measured: Mapping[int, float], size: float) -> float:
    """Linear in the logarithm of the size, and level outside the sizes that were measured."""
    size = min(max(size, min(measured)), max(measured))
    low, high = next(pair for pair in pairwise(sorted(measured)) if size <= pair[1])
    return measured[low] + (measured[high] - measured[low]) * math.log(size / low) / math.log(high / low)


def _votes(places: Sequence[int]) -> tuple[float, float]:
    """The mean and the sum of the parameters of the beta-binomial with these counts' mean and variance."""
    votes = len(places) - 1
    shares = [real / votes for real, count in enumerate(places) for _ in range(count)]
    mean = fmean(shares)
    variance = fmean((share - mean) ** 2 for share in shares)
    correlation = (variance * votes / (mean * (1 - mean)) - 1) / (votes - 1)
    return mean, 1 / correlation - 1


def _spread(beta: tuple[float, float], count: int, dice: random.Random) -> list[float]:
    """Evenly spaced quantiles, shuffled, so that no benchmark is easy by luck."""
    drawn = sorted(dice.betavariate(*beta) for _ in range(_DRAWS))
    return dice.sample([drawn[int((n + 0.5) * _DRAWS / count)] for n in range(count)], count)


def _decoys(
    bugs: Sequence[ReportedPlace], files: Mapping[str, str], dice: random.Random
) -> list[ReportedPlace]:
    """Clean functions, as dense as in the study."""
    folder = Folder(files)
    tokens = sum(map(folder.size, folder.paths)) / CHARACTERS_PER_TOKEN
    clean = {(spot.path, spot.function): spot for path in folder.paths for spot in _ends(path, files[path])}
    for bug in bugs:
        clean.pop((bug.path, bug.function), None)
    return dice.sample(list(clean.values()), min(round(STUDY_DECOYS * tokens / STUDY_TOKENS), len(clean)))


def _ends(path: str, source: str) -> Iterator[ReportedPlace]:
    module = Module.parse(path, source)
    for node in ast.walk(module.tree) if module else ():
        if isinstance(node, ast.FunctionDef):
            yield ReportedPlace(path, node.name, node.body[-1].lineno)
