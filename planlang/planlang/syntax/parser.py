"""Runs the phases of parsing: tokens, Lark's parse with recovery, then Python's tree."""

import ast
from dataclasses import dataclass

import lark

from planlang.reporter import Reporter
from planlang.syntax.lexer import Token, lex
from planlang.syntax.nodes import Node, TooDeep
from planlang.syntax.recovery import Recovery
from planlang.syntax.statements import StatementBuilder
from planlang.syntax.tables import parser

# Each mistake costs a parse, so a long plan is given fewer.
_MOST_PARSES = 50
_MOST_TOKENS_PARSED = 100_000


@dataclass(frozen=True)
class Parsed:
    tree: ast.Module | None
    """After a mistake, the tree of what could be read; `None` if that is too little to check names in."""
    excused: frozenset[str] = frozenset()
    """Names that a line missing from the tree may have bound."""


def parse(reporter: Reporter) -> Parsed:
    tokens, complete = lex(reporter)
    recovery = Recovery(tokens, reporter)
    for _ in range(min(_MOST_PARSES, 1 + _MOST_TOKENS_PARSED // (len(tokens) + 1))):
        outcome = _attempt(recovery.tokens)
        if isinstance(outcome, lark.Tree):
            try:
                tree = StatementBuilder(reporter).plan(outcome)
            except TooDeep:
                break
            return Parsed(tree if complete else None, frozenset(recovery.excused))
        recovery.mend(*outcome)
    return Parsed(None)


def _attempt(tokens: list[Token]) -> Node | tuple[int, set[str]]:
    """Lark's tree, or the index of the token that doesn't fit and the kinds that would."""
    terminals = {terminal.pattern.value: terminal.name for terminal in parser().terminals}
    state = parser().parse_interactive("")
    index = 0
    try:
        for kind, text, start, end in tokens:
            state.feed_token(lark.Token(terminals.get(kind, kind), text, start, end_pos=end))
            index += 1
        tree: Node = state.feed_token(lark.Token("$END", ""))
    except lark.UnexpectedToken as error:
        kinds = {name: kind for kind, name in terminals.items()}
        return index, {kinds.get(name, name) for name in error.expected}
    return tree
