"""Matching a call's arguments to a function's parameters."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from functools import cache

from planlang.analysis.rules.machine import Machine
from planlang.analysis.values.keyed import Keyed, record
from planlang.analysis.values.sequences import Segment, Segments, any_item
from planlang.analysis.values.spans import ANY_SIZE, MAYBE
from planlang.analysis.values.value import ANY_TEXT, Value, join_all, known
from planlang.reporter import nearest, quoted


@dataclass(slots=True)
class Arguments:
    positional: list[Value]
    keywords: dict[str, Value] = field(default_factory=dict)
    nodes: dict[int | str, ast.expr] = field(default_factory=dict)
    """Where each was written, by position or keyword."""
    more: Segments = field(default_factory=list)
    """Further positional ones, from a `*` of unknown length."""
    unsure: dict[str, Value] = field(default_factory=dict)
    """Keywords that a `**` may or may not hold."""
    other: Value | None = None
    """The value of any keyword that a `**` with unknown keys holds."""


@dataclass(frozen=True)
class Signature:
    positional: tuple[str, ...]
    by_keyword: frozenset[str]
    names: tuple[str, ...]
    rest: str | None
    other_keywords: str | None

    @classmethod
    def of(cls, node: ast.arguments) -> Signature:
        positional = tuple(parameter.arg for parameter in node.posonlyargs + node.args)
        return cls(
            positional,
            frozenset(parameter.arg for parameter in node.args + node.kwonlyargs),
            positional + tuple(parameter.arg for parameter in node.kwonlyargs),
            node.vararg.arg if node.vararg else None,
            node.kwarg.arg if node.kwarg else None,
        )


def default_nodes(node: ast.arguments) -> dict[str, ast.expr]:
    positional = node.posonlyargs + node.args
    pairs = [*zip(positional[len(positional) - len(node.defaults) :], node.defaults, strict=True)]
    pairs += [(name, value) for name, value in zip(node.kwonlyargs, node.kw_defaults, strict=True) if value]
    return {parameter.arg: default for parameter, default in pairs}


OMITTED = Value()
"""The default of a native parameter that is written `=...`."""


@cache
def native_signature(text: str) -> tuple[Signature, dict[str, Value]]:
    [definition] = ast.parse(f"def {text}: pass").body
    assert isinstance(definition, ast.FunctionDef)
    constants = {name: ast.literal_eval(node) for name, node in default_nodes(definition.args).items()}
    return Signature.of(definition.args), {n: OMITTED if c is ... else known(c) for n, c in constants.items()}


def match(
    m: Machine, name: str, signature: Signature, defaults: dict[str, Value], given: Arguments, node: ast.expr
) -> dict[str, Value] | None:
    """Each parameter's value, or `None` after reporting why the call must fail."""
    bound = dict(zip(signature.positional, given.positional, strict=False))
    surplus = given.positional[len(signature.positional) :]
    if surplus and not signature.rest:
        most = len(signature.positional)
        named = [parameter for parameter in signature.names if parameter not in signature.positional]
        help = (
            f"Pass the others by name: {', '.join(named)}."
            if named
            else f"It takes ({', '.join(signature.names)})."
        )
        allowed = f"{most} positional argument{'s' * (most != 1)}"
        message = f"{name} takes at most {allowed}, and gets {len(given.positional)}."
        return _fail(m, node, message, help)

    extras = {}
    for keyword, value in given.keywords.items():
        if keyword in signature.by_keyword and keyword in bound:
            return _fail(m, node, f"{name} gets {quoted(keyword)} twice.", "Give it by position or by name.")
        if keyword in signature.by_keyword:
            bound[keyword] = value
        elif signature.other_keywords:
            extras[keyword] = value
        else:
            meant = nearest(keyword, signature.by_keyword - bound.keys())
            help = f"Did you mean {quoted(meant)}?" if meant else f"It takes ({', '.join(signature.names)})."
            return _fail(
                m, given.nodes.get(keyword, node), f"{name} has no argument {quoted(keyword)}.", help
            )

    for parameter in signature.names if len(bound) < len(signature.names) else ():
        if parameter in bound:
            continue
        ways = [defaults[parameter]] if parameter in defaults else []
        if given.more or given.unsure or given.other:
            ways += [any_item(given.more)] if given.more and parameter in signature.positional else []
            ways += [value for value in (given.unsure.get(parameter), given.other) if value]
        if not ways:
            return _fail(
                m,
                node,
                f"{name} needs the argument {quoted(parameter)}.",
                f"It takes ({', '.join(signature.names)}).",
            )
        bound[parameter] = ways[0] if len(ways) == 1 else join_all(ways)

    if signature.rest:
        taken = len(given.positional) < len(signature.positional)
        more = [
            Segment(segment.value, segment.length.or_fewer()) if taken else segment for segment in given.more
        ]
        bound[signature.rest] = m.new_sequence("tuple", [*map(Segment, surplus), *more], (node, "rest"))
    if signature.other_keywords:
        bound[signature.other_keywords] = m.new(_keywords(extras, given), (node, "keywords"))
    return bound


def _keywords(sure: dict[str, Value], given: Arguments) -> Keyed:
    keywords = record(sure)
    for name, value in given.unsure.items():
        keywords.put(known(name), value, MAYBE)
    if given.other:
        keywords.put(ANY_TEXT, given.other, ANY_SIZE)
    return keywords


def _fail(m: Machine, node: ast.expr, message: str, help: str) -> dict[str, Value] | None:
    m.error(node, "wrong-arguments", message, help)
    return None
