"""Finding a value's method."""

from __future__ import annotations

import ast

from planlang.analysis.rules.arguments import Arguments
from planlang.analysis.rules.calls import call
from planlang.analysis.rules.keyed_methods import DICT_METHODS, SET_METHODS, VIEW_METHODS
from planlang.analysis.rules.list_methods import LIST_METHODS, TUPLE_METHODS
from planlang.analysis.rules.machine import Machine
from planlang.analysis.rules.site import Rule, Site
from planlang.analysis.rules.texts import text_method
from planlang.analysis.rules.variables import present
from planlang.analysis.values.functions import Native
from planlang.analysis.values.inspecting import describe
from planlang.analysis.values.keyed import Keyed
from planlang.analysis.values.value import VOID, Value
from planlang.reporter import quoted
from planlang.runtime.methods import METHODS


def _of_text(site: Site, this: Value, args: Value, keywords: Value) -> Value:
    return text_method(site.m, site.node, site.name, this, site.given.positional, site.given.keywords)


_RULES: dict[str, dict[str, Rule]] = {
    "str": {f"{name}(*args, **keywords)": _of_text for name in METHODS[str]},
    "list": LIST_METHODS,
    "tuple": TUPLE_METHODS,
    "dict": DICT_METHODS,
    "set": SET_METHODS,
    "view": VIEW_METHODS,
}
_BY_NAME = {
    kind: {signature.partition("(")[0]: (signature, rule) for signature, rule in rules.items()}
    for kind, rules in _RULES.items()
}
_HINTS = {
    ("str", "get"): "A worker answers with a record only if it is given a `schema`.",
    ("list", "get"): "Pick an item first, or `flatten` a list of lists.",
    ("list", "add"): "Use `.append`.",
    ("list", "join"): 'Write `", ".join(items)`.',
    ("set", "append"): "Use `.add`.",
    ("dict", "add"): "`{}` is an empty dict. For a set, write `set()`.",
}


def method(m: Machine, receiver: Value, node: ast.Attribute) -> Value:
    """The method, bound to each kind of thing that the receiver may be."""
    name = node.attr
    receiver = present(m, receiver, node.value, f"`None` has no `.{name}`")
    kinds, natives = receiver.kinds(), []
    for kind in sorted(kinds):
        if found := _BY_NAME.get(kind, {}).get(name):
            natives.append(Native(name, found[1], found[0], {"this": _part(receiver, kind)}))
    if (
        kinds == {"function"}
        and isinstance(owner := receiver.refs[0].content, Native)
        and owner.name in _BY_NAME
    ):
        if name == "fromkeys" and owner.name == "dict":
            return method(m, m.new(Keyed("dict"), node), node)
        natives.append(Native(name, _unbound(node), f"{name}(this, /, *args)"))
    if not (natives or receiver.void):
        message = f"{quoted(ast.unparse(node.value))} is {describe(receiver)}, which has no `.{name}`."
        owners = " or ".join(kind for kind in ("str", "list", "dict", "set") if name in _BY_NAME[kind])
        hint = _HINTS.get(
            (min(kinds), name), f"That is a method of {owners}: pick the field or item that is one."
        )
        return m.error(node, "no-method", message, hint)
    return (
        Value(
            refs=tuple(
                m.heap.new(
                    native, (node, native.signature, min(native.receiver.get("this", receiver).kinds()))
                )
                for native in natives
            )
        )
        if natives
        else VOID
    )


def _part(receiver: Value, kind: str) -> Value:
    if kind == "str":
        return receiver if receiver.only_text else receiver.but(num=None, num_kinds=0, refs=())
    return receiver.only(kind)


def _unbound(node: ast.Attribute) -> Rule:
    """As in `key=str.lower`."""

    def rule(site: Site, this: Value, args: Value) -> Value:
        return call(site.m, method(site.m, this, node), Arguments(site.given.positional[1:]), site.node)

    return rule
