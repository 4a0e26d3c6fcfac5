"""Builds statements, and with them the whole plan."""

import ast
import sys

from planlang.syntax.expressions import BINARY, ExpressionBuilder
from planlang.syntax.nodes import Node, after, branches, leaves, start_of

_KEYWORDS: dict[str, type[ast.stmt]] = {"pass": ast.Pass, "break": ast.Break, "continue": ast.Continue}


class StatementBuilder(ExpressionBuilder):
    def plan(self, node: Node) -> ast.Module:
        return ast.Module(self.block(node), [])

    def block(self, node: Node) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        for child in branches(node):
            statements += self.each(child) if child.data == "line" else [self.build(child)]
        return statements

    def if_statement(self, node: Node) -> ast.stmt:
        test, body, *rest = self.each(node)
        # An `else` gives a list of statements, an `elif` one statement.
        return ast.If(test, body, rest[0] if rest and isinstance(rest[0], list) else rest)

    def for_statement(self, node: Node) -> ast.stmt:
        target, items, body, *rest = self.each(node)
        return ast.For(self.stored(target), items, body, rest[0] if rest else [])

    def function(self, node: Node) -> ast.stmt:
        name, signature = self.identifier(leaves(node)[1]), self.signature(node)
        returns = self.optional(after(node, "->"))
        function = ast.FunctionDef(name, signature, self.build(branches(node)[-1]), [], returns)
        if sys.version_info >= (3, 12):
            function.type_params = []
        return function

    def evaluation(self, node: Node) -> ast.stmt:
        return ast.Expr(self.each(node)[0])

    def assignment(self, node: Node) -> ast.stmt:
        *targets, value = self.each(node)
        return ast.Assign([self.stored(target) for target in targets], value)

    def augmented(self, node: Node) -> ast.stmt:
        target, value = self.each(node)
        sign = leaves(node)[0]
        if isinstance(target, ast.Tuple | ast.List):
            message = f"`{sign}` changes one name or item at a time."
            self.reporter.error(target, "bad-target", message, "Write one statement for each.")
        self.stored(target)
        return ast.AugAssign(target, BINARY[sign[:-1]](), value)

    def annotated(self, node: Node) -> ast.stmt:
        target, annotation, *value = self.each(node)
        if isinstance(target, ast.Tuple | ast.List) or self.reporter.source.text[start_of(node)] == "(":
            message = "Only a plain name or item can have an annotation."
            self.reporter.error(target, "bad-target", message, "Remove the annotation.")
        self.stored(target)
        return ast.AnnAssign(
            target, annotation, value[0] if value else None, int(isinstance(target, ast.Name))
        )

    def return_statement(self, node: Node) -> ast.stmt:
        return ast.Return(self.optional(after(node, "return")))

    def keyword_statement(self, node: Node) -> ast.stmt:
        return _KEYWORDS[leaves(node)[0]]()
