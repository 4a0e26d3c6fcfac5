"""The twelve kinds of bug, each an edit of one line inside a function."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

FunctionDef = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Mutation:
    """`text` is the whole new line. `functions` are those around it, the outermost first.

    `body` is the lines of the innermost one.
    """

    operator: str
    line: int
    text: str
    functions: tuple[str, ...]
    body: range

    def applied(self, source: str) -> str:
        lines = source.split("\n")
        lines[self.line - 1] = self.text
        return "\n".join(lines)


Change = tuple[int, str]
"""A line's number and its new text."""


class _Site:
    """Rewrites part of a line of one function. The tree's columns count bytes."""

    def __init__(self, lines: list[bytes], function: FunctionDef) -> None:
        self._lines, self.function = lines, function

    def text(self, node: ast.expr) -> str:
        return self._lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode()

    def replace(self, node: ast.expr | ast.stmt, text: str, last: ast.expr | None = None) -> Iterator[Change]:
        """Puts `text` in the place of `node`, or of everything from there to `last`, if that is one line."""
        end = last or node
        if node.lineno == end.end_lineno:
            line = self._lines[node.lineno - 1]
            yield node.lineno, line[: node.col_offset].decode() + text + line[end.end_col_offset :].decode()

    def gap(self, left: ast.expr, right: ast.expr) -> str:
        return self._lines[right.lineno - 1][left.end_col_offset : right.col_offset].decode()

    def between(self, left: ast.expr, right: ast.expr, old: str, new: str) -> Iterator[Change]:
        """Changes the operator between two operands. Only brackets and comments can be there with it."""
        for number in range(left.end_lineno or left.lineno, right.lineno + 1):
            line = self._lines[number - 1]
            start = (left.end_col_offset or 0) if number == left.end_lineno else 0
            code = line[start : right.col_offset if number == right.lineno else None].partition(b"#")[0]
            if (at := code.find(old.encode())) >= 0:
                yield number, line[: start + at].decode() + new + line[start + at + len(old) :].decode()
                return

    def shift(self, node: ast.expr, step: int) -> Iterator[Change]:
        """Adds 1 or -1 as a person would write it: `n + 1` less one is `n`."""
        if node.lineno != node.end_lineno:
            return
        if (value := _integer(node)) is not None:
            yield from self.replace(node, str(value + step))
            return
        base = self.text(node)
        if isinstance(node, ast.BinOp) and (written := re.fullmatch(r"(.+?) *([-+]) *([1-9]\d{0,8})", base)):
            if not isinstance(node.op, ast.Add | ast.Sub):
                return
            base, step = written[1], step + int(written[2] + written[3])
        elif not _is_sum_or_tighter(node):
            return
        yield from self.replace(node, f"{base} {'+' if step > 0 else '-'} {abs(step)}" if step else base)


def edits_of(source: str, tree: ast.Module) -> list[Mutation]:
    """Every possible edit. Whether one is a bug is for the examples to prove."""
    lines = source.encode().split(b"\n")
    edits = []
    for node, functions in _inside_functions(tree):
        site, names = _Site(lines, functions[-1]), tuple(function.name for function in functions)
        body = range(site.function.body[0].lineno, (site.function.end_lineno or 0) + 1)
        for operator, changes in _OPERATORS.items():
            edits += [Mutation(operator, line, text, names, body) for line, text in changes(node, site)]
    return sorted(set(edits), key=lambda edit: (edit.line, edit.operator, edit.text, edit.functions))


def _inside_functions(tree: ast.Module) -> Iterator[tuple[ast.AST, tuple[FunctionDef, ...]]]:
    """Leaves out signatures, annotations, messages and tests, where a change is no bug of the library."""
    pending: list[tuple[ast.AST, tuple[FunctionDef, ...]]] = [(tree, ())]
    while pending:
        node, functions = pending.pop()
        if isinstance(node, FunctionDef):
            if not node.name.startswith("test_"):
                pending += [(statement, (*functions, node)) for statement in node.body]
        elif not isinstance(node, ast.JoinedStr | ast.Raise | ast.Assert):
            if functions:
                yield node, functions
            annotation = getattr(node, "annotation", None)
            pending += [(child, functions) for child in ast.iter_child_nodes(node) if child is not annotation]


def _integer(node: ast.expr) -> int | None:
    match node:
        case ast.Constant(value=int(value)) if not isinstance(value, bool) and value < 10**9:
            return value
        case ast.UnaryOp(op=ast.USub(), operand=operand) if (positive := _integer(operand)) is not None:
            return -positive
    return None


def _is_sum_or_tighter(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.FloorDiv | ast.Mod | ast.Pow)
    return isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript)


def _comparisons(node: ast.AST) -> Iterator[tuple[ast.expr, ast.cmpop, ast.expr]]:
    if isinstance(node, ast.Compare):
        yield from zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)


def _range_arguments(node: ast.AST) -> list[ast.expr]:
    is_range = isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "range"
    return node.args if isinstance(node, ast.Call) and is_range else []


_BOUNDARIES = {ast.Lt: ("<", "<="), ast.LtE: ("<=", "<"), ast.Gt: (">", ">="), ast.GtE: (">=", ">")}
_SIGNS = {ast.Add: ("+", "-"), ast.Sub: ("-", "+")}


def _comparison(node: ast.AST, site: _Site) -> Iterator[Change]:
    for left, operator, right in _comparisons(node):
        if type(operator) in _BOUNDARIES:
            yield from site.between(left, right, *_BOUNDARIES[type(operator)])


def _range_stop(node: ast.AST, site: _Site) -> Iterator[Change]:
    if arguments := _range_arguments(node):
        yield from site.shift(arguments[:2][-1], -1)


def _slice_bound(node: ast.AST, site: _Site) -> Iterator[Change]:
    if isinstance(node, ast.Slice):
        for bound in filter(None, (node.lower, node.upper)):
            yield from site.shift(bound, 1)
            yield from site.shift(bound, -1)


def _plus_minus(node: ast.AST, site: _Site) -> Iterator[Change]:
    if isinstance(node, ast.BinOp) and type(node.op) in _SIGNS:
        yield from site.between(node.left, node.right, *_SIGNS[type(node.op)])


def _and_or(node: ast.AST, site: _Site) -> Iterator[Change]:
    if isinstance(node, ast.BoolOp):
        old, new = ("and", "or") if isinstance(node.op, ast.And) else ("or", "and")
        for left, right in zip(node.values, node.values[1:], strict=False):
            yield from site.between(left, right, old, new)


def _drop_not(node: ast.AST, site: _Site) -> Iterator[Change]:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        yield from site.replace(node, site.text(node).removeprefix("not").lstrip())
    for left, operator, right in _comparisons(node):
        if isinstance(operator, ast.NotIn | ast.IsNot):
            yield from site.between(left, right, "not ", "")


def _first_last(node: ast.AST, site: _Site) -> Iterator[Change]:
    if isinstance(node, ast.Subscript) and (index := _integer(node.slice)) in (0, -1):
        yield from site.replace(node.slice, "0" if index else "-1")


def _start_value(node: ast.AST, site: _Site) -> Iterator[Change]:
    starts = _range_arguments(node)[:-1][:1]
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
        starts = node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
    for start in starts:
        if (value := _integer(start)) is not None:
            yield from site.shift(start, -1 if value == 1 else 1)


def _swap_arguments(node: ast.AST, site: _Site) -> Iterator[Change]:
    if isinstance(node, ast.Call):
        for left, right in zip(node.args, node.args[1:], strict=False):
            if left.lineno == right.end_lineno and site.text(left) != site.text(right):
                gap = site.gap(left, right)
                if gap.strip() == ",":
                    yield from site.replace(left, site.text(right) + gap + site.text(left), right)


def _return_other(node: ast.AST, site: _Site) -> Iterator[Change]:
    if isinstance(node, ast.Return) and isinstance(node.value, ast.Name):
        names = {argument.arg for argument in site.function.args.args}
        for name in ast.walk(site.function):
            if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store) and name.lineno < node.lineno:
                names.add(name.id)
        for other in names - {node.value.id, "self", "cls", "_"}:
            yield from site.replace(node.value, other)


def _early_return(node: ast.AST, site: _Site) -> Iterator[Change]:
    last = site.function.body[-1]
    if isinstance(node, ast.Return) and (node.lineno < last.lineno or isinstance(last, ast.For | ast.While)):
        yield from site.replace(node, "pass")


def _update_sign(node: ast.AST, site: _Site) -> Iterator[Change]:
    if isinstance(node, ast.AugAssign) and type(node.op) in _SIGNS:
        yield from site.between(node.target, node.value, *_SIGNS[type(node.op)])


_OPERATORS: dict[str, Callable[[ast.AST, _Site], Iterator[Change]]] = {
    "comparison": _comparison,
    "range_stop": _range_stop,
    "slice_bound": _slice_bound,
    "plus_minus": _plus_minus,
    "and_or": _and_or,
    "drop_not": _drop_not,
    "first_last": _first_last,
    "start_value": _start_value,
    "swap_arguments": _swap_arguments,
    "return_other": _return_other,
    "early_return": _early_return,
    "update_sign": _update_sign,
}
OPERATORS = tuple(_OPERATORS)
