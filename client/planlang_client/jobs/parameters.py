"""A plan declares a parameter by reading it: `args.get("name", default)`, or `args["name"]`.

Its type is that of a literal default, or of an annotation: `passes: int = args.get("passes", affordable)`.
"""

import ast
import contextlib
import difflib
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from planlang_client.arguments import Unparsed, json_or_text
from planlang_client.errors import InputError

# The services' limit on a plan is not known here. This is far above any, and keeps a wrong file unparsed.
_LONGEST_PARSED = 1_000_000
_WANTED = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "str": "text",
    "list": 'a JSON list, such as ["a", "b"]',
    "dict": 'a JSON object, such as {"a": 1}',
}


@dataclass(frozen=True)
class Parameters:
    types: Mapping[str, str | None]
    """By name: a key of `_WANTED`, or None where any value serves."""
    complete: bool
    """False if the plan may read others, under names that it computes."""


def parameters(plan: str) -> Parameters:
    from planlang.checker import check_names_only
    from planlang.context import CheckContext

    tree = check_names_only(plan, CheckContext(max_lines=len(plan) + 1, max_characters=_LONGEST_PARSED)).tree
    if tree is None:  # The checker will say why.
        return Parameters({}, complete=False)
    nodes = list(ast.walk(tree))
    annotations = {node.value: node.annotation for node in nodes if isinstance(node, ast.AnnAssign)}
    types: dict[str, str | None] = {}
    uses = sum(map(_is_args, nodes))
    for node in sorted((n for n in nodes if isinstance(n, ast.expr)), key=lambda n: (n.lineno, n.col_offset)):
        if reading := _reading(node):
            name, default = reading
            types[name] = types.get(name) or _annotated(annotations.get(node)) or _literal(default)
            uses -= 1
    return Parameters(types, complete=not uses)


def typed_arguments(plan: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The values, each of the type that the plan declares. `Unparsed` text is read as that type."""
    if not given:
        return {}
    declared = parameters(plan)
    for name in given:
        if declared.complete and name not in declared.types:
            raise _unknown(name, list(declared.types))
    return {name: _value(name, value, declared.types.get(name)) for name, value in given.items()}


def _is_args(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id == "args"


def _reading(node: ast.expr) -> tuple[str, ast.expr | None] | None:
    """The parameter that this expression reads, and its default."""
    match node:
        case ast.Call(ast.Attribute(owner, "get"), [ast.Constant(str(name)), *default]) if _is_args(owner):
            return name, default[0] if default else None
        case ast.Subscript(owner, ast.Constant(str(name))) if _is_args(owner):
            return name, None
        case ast.Compare(ast.Constant(str(name)), [ast.In() | ast.NotIn()], [owner]) if _is_args(owner):
            return name, None
    return None


def _annotated(annotation: ast.expr | None) -> str | None:
    match annotation:
        case ast.Name(name) | ast.Subscript(ast.Name(name)) if name in _WANTED:
            return name
    return None


def _literal(default: ast.expr | None) -> str | None:
    with contextlib.suppress(ValueError, TypeError):
        if default and (name := type(ast.literal_eval(default)).__name__) in _WANTED:
            return name
    return None


def _value(name: str, given: Any, wanted: str | None) -> Any:
    value = json_or_text(given.text) if isinstance(given, Unparsed) else given
    found = "list" if isinstance(value, tuple) else type(value).__name__
    if wanted in (None, found) or (wanted, found) == ("float", "int"):
        return value
    if wanted == "str" and isinstance(given, Unparsed):
        return given.text
    shown = repr(given.text[:60]) if isinstance(given, Unparsed) else reprlib.repr(given)
    raise InputError("BAD_ARGUMENT", f"--arg {name} must be {_WANTED[str(wanted)]}, not {shown}")


def _unknown(name: str, known: list[str]) -> InputError:
    near = difflib.get_close_matches(name.lower(), known, n=1)
    advice = f"Did you mean {near[0]!r}? " if near else ""
    has = f"It has: {', '.join(known)}" if known else "It has none"
    return InputError("BAD_ARGUMENT", f"the plan has no parameter named {name!r}. {advice}{has}")
