"""The findings that a rehearsal's scans make up.

Places differ in how easy they are to find, so passes follow an Indian buffet process: after `n` passes, a
place with `k` reports is found again with chance `(k - rarity) / (n + novelty)`, and ever fewer are new.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from planlang.work import LineSpan
from planlang_interpreter.rehearsal.stand_in import StandIn
from planlang_interpreter.words.files.facts import ScanFacts
from planlang_interpreter.words.files.places import FindingDict

# The priors. A scan of `_USUAL_BYTES` gives `_USUAL_FINDINGS`, and a larger one not quite in proportion.
_USUAL_BYTES, _USUAL_FINDINGS, _USUAL_GROWTH, _GROWTH_DOUBT = 40_000, 2.0, 0.7, 0.15
_USUAL_REPEATS, _REPEATS_DOUBT, _USUAL_RARITY, _RARITY_DOUBT = 0.45, 0.25, 0.2, 0.15
_USUAL_CONFIDENCES = [0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95]
_MOST_MADE_UP = 1000
_TEXT_BYTES = {"claim": 240, "failing_call": 40, "expected": 20}


class _Scanner:
    """How one model scans."""

    def __init__(self, facts: list[Any]) -> None:
        # Sorted, so that the order in which the scans ended makes no difference.
        scans = sorted((ScanFacts(*fact) for fact in facts), key=str)
        self.findings, self.growth = _fit_yield(scans)
        by_shard: dict[str, list[ScanFacts]] = {}
        best: dict[tuple[str, str], float] = {}
        for scan in scans:
            by_shard.setdefault(scan.shard, []).append(scan)
            for place, confidence in scan.places.items():
                best[scan.shard, place] = max(confidence, best.get((scan.shard, place), 0))
        self.novelty, self.rarity = _fit_repeats([passes for passes in by_shard.values() if len(passes) > 1])
        self.confidences = sorted([*best.values(), *_USUAL_CONFIDENCES])


def _fit_yield(scans: list[ScanFacts]) -> tuple[float, float]:
    """Findings in a scan of the usual size, before `max_findings` cuts them, and their growth with size."""
    scans = [*scans, ScanFacts("", _USUAL_BYTES, _MOST_MADE_UP, round(_USUAL_FINDINGS), {})]
    found = sum(scan.found for scan in scans)
    # Passes over one shard meet the same bugs, so they say no more about size than one of them does.
    passes = Counter(scan.shard for scan in scans)
    sized = [(scan.size / _USUAL_BYTES, scan.found, 1 / passes[scan.shard]) for scan in scans]

    def likelihood(growth: float) -> float:
        whole = sum(weight * size**growth for size, _, weight in sized)
        fit = sum(weight * count * math.log(size**growth / whole) for size, count, weight in sized)
        return fit - ((growth - _USUAL_GROWTH) / _GROWTH_DOUBT) ** 2 / 2

    growth = max((step / 20 for step in range(21)), key=likelihood)
    groups = Counter(((scan.size / _USUAL_BYTES) ** growth, scan.most) for scan in scans)
    rate = _USUAL_FINDINGS
    for _ in range(12):
        rate *= found / sum(count * _capped_mean(rate * size, most) for (size, most), count in groups.items())
    return rate, growth


def _capped_mean(mean: float, most: int) -> float:
    """Of a Poisson count that is cut off at `most`."""
    if most > 3 * mean + 10 or mean > 100:
        return min(mean, most)
    chance, short = math.exp(-mean), 0.0
    for count in range(most):
        short += (most - count) * chance
        chance *= mean / (count + 1)
    return most - short


def _fit_repeats(shards: list[list[ScanFacts]]) -> tuple[float, float]:
    """The likeliest novelty and rarity, given how many passes over its shard reported each place."""
    reports = Counter(
        (len(passes), count)
        for passes in shards
        for count in Counter(place for scan in passes for place in scan.places).values()
    )

    def likelihood(repeats: float, rarity: float) -> float:
        novelty = (1 - rarity) / repeats - 1
        fit = (
            -(
                ((repeats - _USUAL_REPEATS) / _REPEATS_DOUBT) ** 2
                + ((rarity - _USUAL_RARITY) / _RARITY_DOUBT) ** 2
            )
            / 2
        )
        for (n, k), places in reports.items():
            ways = math.lgamma(k - rarity) - math.lgamma(1 - rarity) + math.lgamma(1 + novelty)
            ways += (
                math.lgamma(n - k + novelty + rarity)
                - math.lgamma(novelty + rarity)
                - math.lgamma(n + novelty)
            )
            fit += places * (ways - math.log(_distinct(n, novelty, rarity)))
        return fit

    grid = [(repeats / 50, rarity / 10) for repeats in range(1, 50) for rarity in range(8)]
    repeats, rarity = max(grid, key=lambda point: likelihood(*point))
    return (1 - rarity) / repeats - 1, rarity


def _new_share(passes: int, novelty: float, rarity: float) -> float:
    """Of a pass's findings, after that many passes."""
    rising = math.lgamma(passes + novelty + rarity) - math.lgamma(novelty + rarity)
    return math.exp(rising + math.lgamma(1 + novelty) - math.lgamma(passes + 1 + novelty))


@lru_cache(maxsize=4096)
def _distinct(passes: int, novelty: float, rarity: float) -> float:
    return sum(_new_share(earlier, novelty, rarity) for earlier in range(passes))


@dataclass
class _Place:
    finding: FindingDict
    reports: int = 0


@dataclass
class _Ground:
    """What the rehearsal has scanned so far."""

    passes: Counter[LineSpan] = field(default_factory=Counter)
    places: dict[LineSpan, list[_Place]] = field(default_factory=dict)
    named: int = 0


def likely_findings(stand_in: StandIn, sizes: Mapping[LineSpan, int], most: int) -> dict[str, Any]:
    state, scanner = stand_in.state, stand_in.stats.fitted(_Scanner)
    ground, draws, spans = state.memory(_Ground), state.draws, list(sizes)
    found: list[_Place] = []
    weights = [
        size * _new_share(ground.passes[span], scanner.novelty, scanner.rarity)
        for span, size in sizes.items()
    ]
    if state.largest:
        new = most
    else:
        for span in spans:
            for place in ground.places.get(span, ()):
                chance = max(place.reports - scanner.rarity, 0) / (ground.passes[span] + scanner.novelty)
                found += [place] * draws.whole("found again", chance)
        size = sum(sizes.values())
        mean = scanner.findings * (size / _USUAL_BYTES) ** scanner.growth * (1 - stand_in.stats.failures)
        new = draws.scattered("new places", mean * sum(weights) / size)

    for span in stand_in.random.choices(spans, weights, k=max(0, min(new, most - len(found), _MOST_MADE_UP))):
        ground.named += 1
        confidence = scanner.confidences[int(draws.share("confidence") * len(scanner.confidences))]
        line = stand_in.random.randint(span.first, span.last)
        finding = {"file": span.path, "line": line, "function": f"f{ground.named}"}
        finding |= {name: stand_in.text(size, name) for name, size in _TEXT_BYTES.items()}
        found.append(_Place(finding | {"confidence": 1.0 if state.largest else confidence}))
        ground.places.setdefault(span, []).append(found[-1])
    state.guesses.add("function")
    ground.passes.update(spans)
    for place in found:
        place.reports += 1
    return {"findings": [place.finding for place in found[:most]]}
