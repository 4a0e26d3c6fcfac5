"""What the builders of Python's tree share: reading Lark's nodes, placing new ones, and limiting depth."""

import ast
import keyword
import unicodedata
from typing import Any, TypeVar

from lark import Token, Tree

from planlang.reporter import Reporter, quoted
from planlang.source import Located

Node = Tree[Token]
Part = Node | Token
_Placed = TypeVar("_Placed", bound=Located)

MAX_DEPTH = 100
"""Every later phase walks the tree by recursion, and relies on this."""


class TooDeep(Exception):
    pass


def branches(node: Node) -> list[Node]:
    return [child for child in node.children if isinstance(child, Tree)]


def leaves(node: Node) -> list[Token]:
    return [child for child in node.children if isinstance(child, Token)]


def after(node: Node, sign: str) -> Node | None:
    """The branch that follows that token, if there is one."""
    for child, following in zip(node.children, node.children[1:], strict=False):
        if isinstance(child, Token) and child == sign and isinstance(following, Tree):
            return following
    return None


def start_of(part: Part) -> int:
    while isinstance(part, Tree):
        part = part.children[0]
    return part.start_pos or 0


def end_of(part: Part) -> int:
    while isinstance(part, Tree):
        part = part.children[-1]
    return part.end_pos or 0


class Builder:
    """A subclass has a method for each of its rules of the grammar, under the rule's name."""

    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self._depth = 0

    def build(self, node: Node) -> Any:
        if self._depth >= MAX_DEPTH:
            message = f"This is nested or chained more than {MAX_DEPTH} deep."
            help = "Give the parts names of their own, or put them in a list or dict."
            self.reporter.error(start_of(node), "too-deep", message, help)
            raise TooDeep
        self._depth += 1
        built = getattr(self, node.data)(node)
        self._depth -= 1
        if isinstance(built, ast.AST) and built._attributes and not hasattr(built, "lineno"):
            self.place(built, start_of(node), end_of(node))  # type: ignore[type-var]
        return built

    def each(self, node: Node) -> list[Any]:
        return [self.build(child) for child in branches(node)]

    def optional(self, node: Node | None) -> Any:
        return None if node is None else self.build(node)

    def place(self, built: _Placed, start: int, end: int) -> _Placed:
        built.lineno, built.col_offset = self.reporter.source.node_position(start)
        built.end_lineno, built.end_col_offset = self.reporter.source.node_position(end)
        return built

    def identifier(self, token: Token) -> str:
        name = unicodedata.normalize("NFKC", str(token))
        if keyword.iskeyword(name):
            message = f"{quoted(token)} is another way to write the keyword `{name}`."
            self.reporter.error(start_of(token), "syntax", message, "Choose another name.")
        return name
