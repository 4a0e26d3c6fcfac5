"""Counters of what a plan has used. The difference of two readings bounds what came between."""

from __future__ import annotations

from decimal import Decimal
from operator import add
from typing import NamedTuple

from planlang.cost import Bounds, Range
from planlang.domain.spans import INF, Span, times
from planlang.domain.values import Joiner

# Money is counted in whole units of this size, which holds any price per token exactly.
_MONEY_DIGITS = 18
UNITS_PER_MONEY = 10**_MONEY_DIGITS


class Usage(NamedTuple):
    agents: float = 0
    calls: float = 0
    money: float = 0
    drawn: float = 0
    """What `budget()` has counted. It is below `money`'s floor where a call fails unbilled."""


class Meter:
    __slots__ = ("least", "most")

    def __init__(self, least: Usage, most: Usage) -> None:
        self.least, self.most = least, most

    def __len__(self) -> int:
        return 0

    def __add__(self, other: Meter) -> Meter:
        return Meter(Usage(*map(add, self.least, other.least)), Usage(*map(add, self.most, other.most)))

    def since(self, earlier: Meter) -> Meter:
        least = (now - then for now, then in zip(self.least, earlier.least, strict=True))
        most = (INF if now == INF else now - then for now, then in zip(self.most, earlier.most, strict=True))
        return Meter(Usage(*least), Usage(*most))

    def times(self, count: Span) -> Meter:
        lo, hi = _whole(count.lo), _whole(count.hi)
        return Meter(
            Usage(*(n * lo for n in self.least)), Usage(*(_bounded(times(n, hi)) for n in self.most))
        )

    def join(self, other: Meter, joiner: Joiner | None = None) -> Meter:
        return Meter(Usage(*map(min, self.least, other.least)), Usage(*map(max, self.most, other.most)))

    def bounds(self) -> Bounds:
        least, most = self.least, self.most
        counts = [Range(int(least[i]), None if most[i] == INF else int(most[i])) for i in (0, 1)]
        return Bounds(
            counts[0],
            counts[1],
            Range(_money(least.money), None if most.money == INF else _money(most.money)),
        )


IDLE = Meter(Usage(), Usage())


def in_units(amount: Decimal) -> int:
    return int(amount.scaleb(_MONEY_DIGITS))


def _money(units: float) -> Decimal:
    whole, rest = divmod(int(units), UNITS_PER_MONEY)
    return Decimal(f"{whole}.{rest:0{_MONEY_DIGITS}}".rstrip("0").rstrip("."))


def _whole(count: float) -> float:
    """Counts stay integers, or sums of money would lose digits."""
    return count if count == INF else min(int(count), 10**30)


def _bounded(count: float) -> float:
    return INF if count > 10**60 else count
