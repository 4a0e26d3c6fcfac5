"""Reading and writing variables, and making sure that a value is not `None`."""

from __future__ import annotations

import ast

from planlang.analysis.rules.machine import Machine
from planlang.analysis.values.cell import HeapCell
from planlang.analysis.values.value import UNBOUND, VOID, Value, join_all
from planlang.reporter import quoted


def read(m: Machine, node: ast.Name) -> Value:
    variable = m.scopes.variable_of(node)
    if variable is None:
        return m.outer_value(node.id) or VOID
    frames = _frames(m, variable.scope)
    if len(frames) == 1:
        value: Value = frames[0].content.variables.get(node.id, UNBOUND)
    else:
        value = join_all(frame.content.variables.get(node.id, UNBOUND) for frame in frames)
    if not value.unbound:
        return value

    bound = value.but(unbound=False)
    if variable.scope is m.scopes.top and (outer := m.outer_value(node.id)):
        return join_all([bound, outer])
    name, line = quoted(node.id), variable.bindings[0].lineno
    if not bound.void:
        message = f"{name} is assigned on some paths only, as on line {line}."
        m.warn(node, "maybe-unbound", message, "Give it a value before the `if` or the loop.")
    elif value is UNBOUND:
        local = variable.scope is not m.scopes.top and node.id in m.scopes.top.variables
        help = (
            "Assigning it in a function makes it local. Pass it in and return the new value."
            if local
            else "Assign it before this line, on every path."
        )
        m.error(node, "unbound", f"{name} has no value here: line {line} assigns it, but has not run.", help)
    return bound


def bind(m: Machine, name: str, value: Value) -> None:
    m.heap.own(m.frame).variables[name] = value


def narrow(m: Machine, node: ast.expr, value: Value) -> None:
    """Records what has been learnt about a variable on this path."""
    if isinstance(node, ast.Name) and (variable := m.scopes.variable_of(node)):
        for frame in _frames(m, variable.scope):
            m.heap.own(frame).variables[node.id] = value


def present(m: Machine, value: Value, node: ast.expr, use: str) -> Value:
    """The value where it is not `None`. `use` finishes the sentence "..., and"."""
    if value.none is None:
        return value
    rest = value.but(none=None)
    doubts = sorted((doubt for doubt in value.none if doubt.level), key=lambda doubt: doubt.level != "error")
    what = quoted(ast.unparse(node))
    origin = f" It comes from {doubts[0].note}." if doubts else ""
    fix = "Test for that first, as in `if x:`, or give a default, as in `x or {}`."
    if rest.void:
        m.error(node, "none", f"{what} is `None` here, and {use}.{origin}", "Use the value that was meant.")
    elif doubts and doubts[0].level == "error":
        m.error(node, "none", f"{what} may be `None`, and {use}.{origin}", fix)
    elif doubts:
        m.warn(node, "maybe-none", f"{what} may be `None`, and {use}.{origin}", fix)
    if doubts or rest.void:
        narrow(m, node, rest)
    return rest


def present_items(m: Machine, item: Value, node: ast.expr, use: str) -> Value:
    """As `present`, for the items of the collection that `node` is."""
    if item.none is None:
        return item
    doubts = [doubt for doubt in item.none if doubt.level == "error"]
    if doubts or item.const is None:
        origin = f" It comes from {doubts[0].note}." if doubts else ""
        message = f"An item of {quoted(ast.unparse(node))} may be `None`, and {use}.{origin}"
        m.error(node, "none", message, "Filter it first: `[x for x in items if x is not None]`.")
    return item.but(none=None)


def _frames(m: Machine, scope: object) -> list[HeapCell]:
    frames = [m.frame]
    while frames and frames[0].content.scope is not scope:
        if len(frames) == 1:
            frames = list(frames[0].content.parent.refs)
        else:
            frames = list({parent: None for frame in frames for parent in frame.content.parent.refs})
    return frames
