"""Numbers within a schema's bounds."""

import math
from fractions import Fraction
from random import Random

from planlang_interpreter.rehearsal.examples.demands import Demands, Stuck

_USUAL_WIDTH = 10
# A wider range of integers is no scale, but room for an id or an index that the prompt would give.
_WIDEST_SCALE = 20


def number_for(demands: Demands, whole: bool, random: Random, highest: bool) -> tuple[int | float, bool]:
    """The number, and whether the schema leaves it open."""
    lows = [(_exact(n), False) for n in demands.all("minimum")]
    lows += [(_exact(n), True) for n in demands.all("exclusiveMinimum")]
    highs = [(_exact(n), True) for n in demands.all("maximum")]
    highs += [(_exact(n), False) for n in demands.all("exclusiveMaximum")]
    steps = [_exact(n) for n in demands.all("multipleOf")] + [Fraction(1)] * whole
    if steps:
        step = Fraction(math.lcm(*(s.numerator for s in steps)), math.gcd(*(s.denominator for s in steps)))
    else:
        width = min(highs)[0] - max(lows)[0] if lows and highs else Fraction(1)
        if not width:
            return float(max(lows)[0]), False
        step = min(Fraction(1), abs(width)) / 100

    first = last = None
    if lows:
        low, excluded = max(lows)
        first = math.floor(low / step) + 1 if excluded else math.ceil(low / step)
    if highs:
        high, included = min(highs)
        last = math.floor(high / step) if included else math.ceil(high / step) - 1
    reach = max(_USUAL_WIDTH, math.ceil(_USUAL_WIDTH / step))
    if first is None:
        first = 0 if last is None or last > 0 else last - reach
    if last is None:
        last = first + reach
    if first > last:
        raise Stuck
    number = step * (last if highest and highs else random.randint(first, last))
    is_open = not (lows and highs) or (whole and last - first > _WIDEST_SCALE)
    return int(number) if step.denominator == 1 else float(number), is_open


def _exact(number: float) -> Fraction:
    """As it was written: 0.1 is a tenth."""
    if isinstance(number, float) and not math.isfinite(number):
        raise Stuck
    return Fraction(str(number))
