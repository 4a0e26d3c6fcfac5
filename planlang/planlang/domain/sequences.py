"""Lists, tuples and whatever else yields items in order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from planlang.domain.spans import ONE, ZERO, Span, exactly
from planlang.domain.values import Joiner, Value, join_all


class Run(NamedTuple):
    """Consecutive items, each of which is `value`."""

    value: Value
    length: Span = ONE
    part: Callable[[float, float], Value] | None = None
    """For `range` and `enumerate`: a closer description of the items from one offset to another."""


Runs = list[Run]


def total(runs: Sequence[Run]) -> Span:
    singles = [run.length for run in runs if run.length is not ONE]
    return sum(singles, exactly(len(runs) - len(singles)))


def any_item(runs: Sequence[Run]) -> Value:
    return join_all(run.value for run in runs)


def run_of(value: Value, length: Span) -> Runs:
    if length.hi <= 0:
        return []
    return [Run(value, ONE if length.lo == length.hi == 1 and not length.links else length)]


def blurred(runs: Sequence[Run], length: Span | None = None) -> Runs:
    """Items like these, in an unknown order."""
    return run_of(any_item(runs), length or total(runs)) if runs else []


def are_single(runs: Sequence[Run]) -> bool:
    return all(run.length is ONE for run in runs)


def with_one_open_end(runs: Runs) -> Runs:
    """Every run but the last has a fixed length, so every run starts at a known index."""
    for index, run in enumerate(runs[:-1]):
        if not run.length.fixed:
            return runs[:index] + blurred(runs[index:])
    return runs


def cut(runs: Runs, start: float, stop: float) -> Runs:
    """The items from one index up to another."""
    piece: Runs = []
    position = 0.0
    for run in with_one_open_end(runs):
        if position >= stop:
            break
        skipped, room = max(start - position, 0), stop - position
        position += run.length.hi
        if not skipped and run.length.hi <= room:
            piece.append(run)
        elif position > start:
            length = (run.length.within(hi=room).unlinked() - exactly(int(skipped))).within(lo=0)
            piece += [_shifted(run, int(skipped), part.length) for part in run_of(run.value, length)]
    return piece


def _shifted(run: Run, offset: int, length: Span) -> Run:
    if not (part := run.part):
        return Run(run.value, length)
    return Run(part(offset, offset + length.hi - 1), length, lambda a, b: part(offset + a, offset + b))


class Seq:
    __slots__ = ("kind", "length", "runs")

    def __init__(self, kind: str, runs: Runs, length: Span | None = None) -> None:
        """`kind` is list, tuple, range, view (of a dict) or iterator."""
        self.kind, self.runs, self.length = kind, runs, length or total(runs)

    def __len__(self) -> int:
        return len(self.runs)

    @property
    def listed(self) -> bool:
        """Whether each item is a run of its own."""
        return self.length.lo == self.length.hi == len(self.runs)

    def copy(self) -> Seq:
        return Seq(self.kind, self.runs.copy(), self.length)

    def extend(self, runs: Runs) -> None:
        self.length += runs[0].length if len(runs) == 1 else total(runs)
        self.runs += runs

    def resized(self, length: Span) -> Seq:
        """With some of these items, or more like them, in any order."""
        return Seq(self.kind, blurred(self.runs, length), length)

    def map(self, change: Callable[[Value], Value]) -> Seq:
        runs = [
            run if (value := change(run.value)) is run.value else Run(value, run.length) for run in self.runs
        ]
        return Seq(self.kind, runs, self.length)

    def join(self, other: Seq, joiner: Joiner) -> Seq:
        length = self.length if self.length is other.length else joiner.span(self.length, other.length)
        if self.listed and other.listed and length.fixed:
            values = [joiner.value(a.value, b.value) for a, b in zip(self.runs, other.runs, strict=True)]
            if length is self.length and all(a is b.value for a, b in zip(values, self.runs, strict=True)):
                return self
            return Seq(self.kind, [Run(value) for value in values], length)

        shared = 0
        for ours, theirs in zip(self.runs, other.runs, strict=False):
            if ours is not theirs or not ours.length.fixed:
                break
            shared += 1
        start, rest = self.runs[:shared], self.runs[shared:]
        before = any_item(rest)
        value = joiner.value(before, any_item(other.runs[shared:]))
        if value is before and length is self.length and len(rest) <= 1 and not any(run.part for run in rest):
            return self
        return Seq(
            self.kind, start + run_of(value, (length.unlinked() - total(start)).greatest(ZERO)), length
        )
