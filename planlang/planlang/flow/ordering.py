"""`sorted`, `min` and `max`."""

from __future__ import annotations

from functools import reduce
from itertools import pairwise
from typing import Any

from planlang.domain.inspecting import concrete, sole, truth
from planlang.domain.keyed import Keyed
from planlang.domain.sequences import Run, Runs, any_item, are_single, blurred, total
from planlang.domain.values import UNKNOWN, Value, join_all, none, number
from planlang.flow.arguments import OMITTED
from planlang.flow.calls import doubt_at
from planlang.flow.comparisons import check_comparable
from planlang.flow.iteration import items, listed
from planlang.flow.loops import mapped
from planlang.flow.site import Site
from planlang.flow.variables import present, present_items


def sorted_runs(site: Site, runs: Runs, key: Value, reverse: Value, ties_matter: bool = False) -> Runs:
    """With `ties_matter`, the runs come in no known order, so equal keys leave the result open."""
    keys, backwards = _keys(site, runs, key), truth(reverse)
    if keys is not None and backwards is not None:
        try:
            order = sorted(range(len(keys)), key=keys.__getitem__, reverse=backwards)
        except TypeError:
            return blurred(runs)
        if not (ties_matter and any(keys[a] == keys[b] for a, b in pairwise(order))):
            return [runs[index] for index in order]
    return blurred(runs)


def sorted_(site: Site, iterable: Value, key: Value, reverse: Value) -> Value:
    cell = sole(iterable)
    if cell and isinstance(keyed := cell.content, Keyed) and keyed.listed and not keyed.ordered:
        members = [Run(entry.key) for entry in keyed.entries.values()]
        return site.sequence(sorted_runs(site, members, key, reverse, ties_matter=True))
    runs = site.items("iterable")
    return site.sequence(
        sorted_runs(site, listed(site.m, runs) if any(r.part for r in runs) else runs, key, reverse)
    )


def extreme(site: Site, values: Value, key: Value, default: Value) -> Value:
    m, runs = site.m, site.items("values")
    if len(runs) == 1 and are_single(runs):
        runs = items(m, runs[0].value, site.at("values"))
    elif key.const is None and are_single(runs):
        nodes = [site.given.nodes.get(index, site.node) for index in range(len(runs))]
        runs = [Run(present(m, r.value, n, "`None` has no order")) for r, n in zip(runs, nodes, strict=True)]
    keys, is_min = _keys(site, runs, key), site.name == "min"
    try:
        chosen = (
            runs[(min if is_min else max)(range(len(keys)), key=keys.__getitem__)].value if keys else None
        )
    except TypeError:
        chosen = None
    chosen = chosen or _some_extreme(runs, is_min, by_key=key.const is not None)
    if default is OMITTED or total(runs).lo:
        return chosen
    return join_all([chosen, unless_absent(site, default)])


def unless_absent(site: Site, default: Value) -> Value:
    """A plan that gives `None` as the default expects that there may be nothing."""
    note = f"the default of `{site.name}` on line {site.node.lineno}"
    return none(doubt_at(site.m, site.node, note, "error")) if default.const is None else default


def _some_extreme(runs: Runs, is_min: bool, by_key: bool) -> Value:
    item = any_item(runs)
    if by_key or not item.num or item.text or item.refs:
        return item if by_key else item.but(none=None)
    spans = [(run.value.num, run.length.lo) for run in runs if run.value.num]
    certain = [span for span, there in spans if there] or [item.num]
    bound = reduce(lambda a, b: a.least(b) if is_min else a.greatest(b), certain)
    span = bound.hull(item.num.within(hi=bound.hi) if is_min else item.num.within(lo=bound.lo))
    return number(span.unlinked(), item.num_kinds)


def _keys(site: Site, runs: Runs, key: Value) -> list[Any] | None:
    """What each item is ordered by, if that is known."""
    m, function = site.m, None if key.const is None else site.function("key")
    keyed = mapped(m, runs, lambda item: site.call(function, item), site.node) if function else runs
    where = site.at("key") if function else site.given.nodes.get(0, site.node)
    some = present_items(m, any_item(keyed), where, "`None` has no order") if total(runs).hi > 1 else None
    if some:
        check_comparable(m, some, some, where, 'Order them by a field, as in `key=lambda x: x["score"]`.')
    if len(keyed) != len(runs) or not (are_single(keyed) and are_single(runs)):
        return None
    keys = []
    for run in keyed:
        keys.append(concrete(run.value, m.store))
        if keys[-1] is UNKNOWN or isinstance(keys[-1], set):
            return None
    return keys
