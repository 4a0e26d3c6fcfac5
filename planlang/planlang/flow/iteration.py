"""The items that a value yields."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from functools import reduce

from planlang.domain.functions import Closure
from planlang.domain.inspecting import describe, sole
from planlang.domain.keyed import Entry, Keyed
from planlang.domain.sequences import Run, Runs, Seq, any_item, are_single, blurred, cut, run_of, total
from planlang.domain.spans import INF, MAYBE, Span
from planlang.domain.store import Cell
from planlang.domain.values import PLAIN, VOID, Value, join_all, known, text
from planlang.flow.machine import Machine
from planlang.flow.variables import present
from planlang.reporter import quoted

_MOST_LISTED = 20_000
UNKNOWN_ITEMS = [Run(VOID, MAYBE)]


def items(m: Machine, value: Value, node: ast.expr, wholly: bool = True) -> Runs:
    """Don't change the list. Without `wholly`, the consumer may stop early."""
    value = present(m, value, node, "`None` has no items")
    cells = [cell for cell in value.refs if cell.content.kind != "function"]
    ways = [_items_of(m, cell, wholly) for cell in cells]
    if value.caps:
        ways = [cut(way, 0, value.most_items(cell)) for cell, way in zip(cells, ways, strict=True)]
    if value.text:
        ways.append(_characters(value))
    if len(ways) == 1:
        return ways[0]
    if not ways:
        if not value.void:
            help = "Loop over `range(n)`." if "int" in value.kinds() else "Give a list here."
            message = f"{quoted(ast.unparse(node))} is {describe(value)}, which has no items."
            m.error(node, "not-iterable", message, help)
        return UNKNOWN_ITEMS
    m.store.steps += sum(map(len, ways))
    if len({len(way) for way in ways}) == 1 and all(map(are_single, ways)):
        return [Run(any_item(column)) for column in zip(*ways, strict=True)]
    return blurred([run for way in ways for run in way], reduce(PLAIN.span, map(total, ways)))


def fresh_generator(value: Value) -> Cell | None:
    cell = sole(value)
    return cell if cell and cell.content.kind == "generator" and not cell.content.used else None


def listed(m: Machine, runs: Runs) -> Runs:
    """With a run for each item, where their number is known and there is time."""
    length = total(runs)
    if are_single(runs) or not length.fixed or length.hi > _MOST_LISTED or not m.may_unroll:
        return runs
    m.store.steps += int(length.hi)
    return [Run(run.part(n, n) if run.part else run.value) for run in runs for n in range(int(run.length.hi))]


def pair(m: Machine, first: Value, second: Value, site: Hashable) -> Value:
    # A tuple never changes, so it doesn't matter that one cell may stand for many.
    return m.new(Seq("tuple", [Run(first), Run(second)]), (site, "pair"))


def unpack(
    m: Machine, value: Value, count: int, star: int | None, node: ast.expr, target: ast.expr
) -> list[Value]:
    """Values for `count` targets, of which the one at `star` takes the rest."""
    runs = items(m, value, node)
    length, needed = total(runs), count - (star is not None)
    # A list's length may follow from this particular work, under a test that can't be decided.
    reliable = runs is not UNKNOWN_ITEMS and (length.fixed or value.kinds() == {"dict"}) and length.lo
    if reliable and (length.hi < needed or (star is None and length.lo > needed)):
        hint = " To get a dict's keys with their values, loop over `.items()`." if value.text else ""
        message = (
            f"{quoted(ast.unparse(target))} takes {needed} values, and gets {describe(value)} of {length.lo}."
        )
        m.error(target, "bad-unpacking", message, f"Write one name for each value.{hint}")
        return [VOID] * count
    if value.only_text and not length.fixed and star is None:
        message = f"{quoted(ast.unparse(target))} takes {needed} values, and gets one string."
        m.error(
            target, "bad-unpacking", message, "To get a dict's keys with their values, loop over `.items()`."
        )
        return [VOID] * count
    if star is None:
        if len(runs) == count and are_single(runs):
            return [run.value for run in runs]
        return [any_item(cut(runs, index, index + 1)) for index in range(count)]

    after = count - star - 1
    if length.fixed:
        end = length.hi - after
        middle, last = cut(runs, star, end), [any_item(cut(runs, end + n, end + n + 1)) for n in range(after)]
    else:
        tail = cut(runs, star, INF)
        middle, last = (
            blurred(tail, (total(tail) - Span(after, after)).within(lo=0)),
            [any_item(tail)] * after,
        )
    first = [any_item(cut(runs, index, index + 1)) for index in range(star)]
    return [*first, m.new_sequence("list", middle, target), *last]


def merged_keyed(m: Machine, contents: list[Keyed]) -> Keyed:
    """One dict or set that covers them all. Don't change it."""
    m.store.steps += sum(map(len, contents[1:]))
    return reduce(lambda a, b: a.join(b, PLAIN), contents)


def key_of(entry: Entry) -> Value:
    return entry.key


def field_of(record: Value, name: str) -> Value:
    key = known(name)
    return join_all(cell.content.find(key).value for cell in record.refs if cell.content.kind == "dict")


def _items_of(m: Machine, cell: Cell, wholly: bool) -> Runs:
    content = cell.content
    m.store.steps += len(content) // 8
    if isinstance(content, Keyed):
        return content.runs(key_of)
    if isinstance(content, Closure):
        return m.generate(cell, wholly)
    if content.kind == "iterator":
        m.store.write(cell, content.resized(content.length.or_fewer()))
    return list(content.runs)


def _characters(value: Value) -> Runs:
    if value.known and len(value.const) <= 200:
        return [Run(known(character)) for character in value.const]
    return run_of(text(Span(1, 4)), characters_in(value))


def characters_in(value: Value) -> Span:
    assert value.text
    if value.options is not None and len(value.options) <= 64:
        lengths = [len(option) for option in value.options] or [0]
        return Span(min(lengths), max(lengths))
    return Span(-(-value.text.lo // 4), value.text.hi, value.text.cause)
