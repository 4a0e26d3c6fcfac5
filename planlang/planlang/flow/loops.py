"""Walking a loop's body over runs of items: turn by turn where that is cheap, and else as a summary."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

from planlang.domain.functions import Closure
from planlang.domain.sequences import Run, Runs, Seq, any_item, are_single, blurred, cut
from planlang.domain.spans import INF, ONE, Span
from planlang.domain.store import Cell
from planlang.domain.values import PLAIN, Value, join_all
from planlang.flow.iteration import listed
from planlang.flow.machine import Machine
from planlang.flow.summary import Summary

Body = Callable[[Value], bool]

_MOST_TURNS = 20_000
_MANY_TURNS = 48
_FEW_TURNS = 32
# The first turn is often unlike the others, as where it finds the largest so far still `None`.
_TRIES_TO_SKIP = 2
_FEW_OPEN_TURNS = 3
_MOST_RETRIED_TURNS = 200


@dataclass(eq=False)
class Counter:
    """Tags the index of a `range` or `enumerate`, so that comparing it can cut the loop in two."""

    step: float
    limits: list[float] = field(default_factory=list)

    def note_limit(self, limit: float) -> None:
        if abs(limit) < INF:
            self.limits.append(limit)


def loop(m: Machine, runs: Runs, body: Body, node: ast.stmt | ast.expr, at_once: bool = False) -> bool:
    """Whether some path finishes all turns. With `at_once`, any turn may see the effects of any other."""
    if at_once or len(runs) > _MOST_TURNS:
        return all(_summarise(m, run, body, node, may_unroll=False) for run in _condensed(m, runs))
    tries = _TRIES_TO_SKIP if len(runs) > _MANY_TURNS else 0
    for index, run in enumerate(runs):
        m.check_steps()
        if not m.may_unroll and len(runs) - index > 2:
            return loop(m, runs[index:], body, node, at_once=True)
        earlier, m.undecided = m.undecided, set() if tries else m.undecided
        goes_on = body(run.value) if run.length is ONE else _repeat(m, run, body, node)
        if tries:
            met, outcome = m.undecided, None
            if goes_on and met and len(runs) - index > _FEW_TURNS:
                tries, outcome = tries - 1, _skip_ahead(m, runs[index + 1 :], body, node, met)
            m.undecided = earlier
            earlier |= met
            if outcome is not None:
                return outcome
        if not goes_on:
            return False
    return True


def _skip_ahead(
    m: Machine, runs: Runs, body: Body, node: ast.stmt | ast.expr, met: set[object]
) -> bool | None:
    """Turns that deal with answers are slow to walk, and mostly alike.

    A summary of the rest stands if it leaves nothing open that the turn just walked didn't. Else, `None`.
    """
    take_back, m.undecided = m.checkpoint(), set()
    outcome = loop(m, runs, body, node, at_once=True)
    if m.undecided <= met:
        return outcome
    take_back()
    return None


def _condensed(m: Machine, runs: Runs) -> Runs:
    """One run for all, with like functions merged so that they needn't be called one by one."""
    return [Run(_merged(m, run.value), run.length) for run in blurred(runs)]


def _merged(m: Machine, value: Value) -> Value:
    """Only what never changes can be merged: a write to the copy would miss the originals."""
    sites: dict[object, list[Cell]] = {}
    for cell in value.refs:
        sites.setdefault(
            cell.site or cell if cell.content.kind in ("function", "tuple") else cell, []
        ).append(cell)
    if len(sites) == len(value.refs):
        return value
    m.store.steps += len(value.refs)
    refs = []
    for site, cells in sites.items():
        if len(cells) == 1:
            refs += cells
        else:
            content = _joined([cell.content for cell in cells]).map(partial(_merged, m))
            refs.append(m.store.new(content, site, many=True))
    return value.but(refs=tuple(refs))


def _joined(contents: list[Any]) -> Any:
    """Part by part where they have one shape, which is much quicker than one by one."""
    first = contents[0]
    if isinstance(first, Closure):
        defaults = {name: join_all(other.defaults[name] for other in contents) for name in first.defaults}
        return replace(first, defaults=defaults, frame=join_all(other.frame for other in contents))
    if isinstance(first, Seq) and all(other.listed and len(other) == len(first) for other in contents):
        return Seq(
            "tuple",
            [Run(any_item(column)) for column in zip(*(other.runs for other in contents), strict=True)],
        )
    return reduce(lambda a, b: a.join(b, PLAIN), contents)


def mapped(
    m: Machine, runs: Runs, function: Callable[[Value], Value], node: ast.expr, at_once: bool = False
) -> Runs:
    [results] = m.new(Seq("list", []), (node, "results")).refs

    def body(item: Value) -> bool:
        result = function(item)
        m.store.own(results).extend([Run(result)])
        return True

    loop(m, runs, body, node, at_once)
    return list(results.content.runs)


def _repeat(m: Machine, run: Run, body: Body, node: ast.stmt | ast.expr) -> bool:
    count = run.length
    if not count.fixed:
        m.undecided.add(node)
    elif run.part and are_single(each := listed(m, [run])):
        return loop(m, each, body, node)
    most = _FEW_TURNS if count.fixed or run.part else _FEW_OPEN_TURNS
    if count.hi <= 1 or (count.hi <= most and m.may_unroll):
        return _unroll(m, run, body, node)
    return _summarise(m, run, body, node, may_unroll=True)


def _unroll(m: Machine, run: Run, body: Body, node: ast.stmt | ast.expr) -> bool:
    store, exits, alive = m.store, [], True
    mark = store.mark()
    m.accounts.causes.append(run.length.cause)
    for turn in range(int(run.length.hi)):
        m.check_steps()
        if not m.may_unroll and run.length.hi - turn > 1:
            alive = all(_summarise(m, rest, body, node, may_unroll=False) for rest in cut([run], turn, INF))
            break
        if turn >= run.length.lo:
            exits.append(store.capture(mark))
        if not (alive := body(run.part(turn, turn) if run.part else run.value)):
            break
    m.accounts.causes.pop()
    if exits:
        store.merge(mark, [*exits, store.capture(mark)] if alive else exits)
    return alive or bool(exits)


def _summarise(
    m: Machine, run: Run, body: Body, node: ast.stmt | ast.expr, may_unroll: bool, may_cut: bool = True
) -> bool:
    take_back = m.checkpoint()
    summary = Summary(m, run.length.unlinked(), node.lineno)
    index = _index_in(run.value) if run.part else None
    counter = index.tag if index else None
    if isinstance(counter, Counter):
        counter.limits = []

    m.summaries += 1
    m.accounts.causes.append(run.length.cause)
    alive = summary.run(lambda: body(run.value), take_back)
    m.accounts.causes.pop()
    m.summaries -= 1

    if may_cut and index and index.num and isinstance(counter, Counter):
        # The body treats the turns before and after a limit differently, as in `if i < 80`.
        start = index.num.lo if counter.step > 0 else index.num.hi
        offsets = [int((limit - start) // counter.step) for limit in counter.limits]
        if cuts := [offset for offset in offsets if 0 <= offset < run.length.hi - 1]:
            take_back()
            at = max(cuts)
            parts = [*cut([run], 0, at), *cut([run], at, at + 1), *cut([run], at + 1, INF)]
            return all(
                _unroll(m, part, body, node)
                if part.length.hi == 1
                else _summarise(m, part, body, node, False, False)
                for part in parts
            )
    if summary.lost_a_bound and may_unroll and m.may_unroll and run.length.hi <= _MOST_RETRIED_TURNS:
        take_back()
        return _unroll(m, run, body, node)
    return alive


def _index_in(item: Value) -> Value | None:
    """The counter that an item is, or that starts its pair."""
    if item.refs and isinstance(content := item.refs[0].content, Seq) and content.runs:
        item = content.runs[0].value
    return item if isinstance(item.tag, Counter) else None


def counting(first: int, step: int, count: Span, index: Callable[[Span, Counter], Value]) -> Runs:
    """A run whose items are made from `first`, `first + step`, and so on."""
    counter = Counter(step)

    def part(start: float, end: float) -> Value:
        ends = (first + start * step, first + end * step)
        return index(Span(min(ends), max(ends), None if start == end else count.cause), counter)

    if count.hi <= 0:
        return []
    return [Run(part(0, count.hi - 1), ONE if count.lo == count.hi == 1 else count, part)]
