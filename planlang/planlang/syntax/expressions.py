"""Builds expressions, and the targets and parameters that both they and statements have."""

import ast

from lark import Token

from planlang.reporter import quoted
from planlang.syntax.literals import LiteralBuilder
from planlang.syntax.nodes import Node, after, branches, end_of, leaves, start_of

BINARY: dict[str, type[ast.operator]] = {
    "+": ast.Add,
    "-": ast.Sub,
    "*": ast.Mult,
    "/": ast.Div,
    "//": ast.FloorDiv,
    "%": ast.Mod,
    "|": ast.BitOr,
    "&": ast.BitAnd,
    "^": ast.BitXor,
}
_UNARY: dict[str, type[ast.unaryop]] = {"not": ast.Not, "-": ast.USub, "+": ast.UAdd}
_COMPARATORS: dict[str, type[ast.cmpop]] = {
    "<": ast.Lt,
    "<=": ast.LtE,
    ">": ast.Gt,
    ">=": ast.GtE,
    "==": ast.Eq,
    "!=": ast.NotEq,
    "in": ast.In,
    "not in": ast.NotIn,
    "is": ast.Is,
    "is not": ast.IsNot,
}
_MOST_BEFORE_STAR = 255  # Python's limit.


class ExpressionBuilder(LiteralBuilder):
    def name(self, node: Node) -> ast.expr:
        return ast.Name(self.identifier(leaves(node)[0]), ast.Load())

    def group(self, node: Node) -> ast.expr:
        inner: ast.expr = self.each(node)[0]
        return inner

    def conditional(self, node: Node) -> ast.expr:
        body, test, otherwise = self.each(node)
        return ast.IfExp(test, body, otherwise)

    def boolean(self, node: Node) -> ast.expr:
        return ast.BoolOp(ast.And() if node.children[1] == "and" else ast.Or(), self.each(node))

    def unary(self, node: Node) -> ast.expr:
        return ast.UnaryOp(_UNARY[leaves(node)[0]](), self.each(node)[0])

    def binary(self, node: Node) -> ast.expr:
        left, right = self.each(node)
        return ast.BinOp(left, BINARY[leaves(node)[0]](), right)

    def compare(self, node: Node) -> ast.expr:
        parts = self.each(node)
        return ast.Compare(parts[0], parts[1::2], parts[2::2])

    def comparator(self, node: Node) -> ast.cmpop:
        return _COMPARATORS[" ".join(leaves(node))]()

    def starred(self, node: Node) -> ast.expr:
        return ast.Starred(self.each(node)[0], ast.Load())

    def attribute(self, node: Node) -> ast.expr:
        return ast.Attribute(self.each(node)[0], self.identifier(leaves(node)[-1]), ast.Load())

    def subscript(self, node: Node) -> ast.expr:
        value, index = self.each(node)
        return ast.Subscript(value, index, ast.Load())

    def slice(self, node: Node) -> ast.expr:
        bounds: list[ast.expr | None] = [None, None, None]
        colons = 0
        for child in node.children:
            if isinstance(child, Token):
                colons += 1
            else:
                bounds[colons] = self.build(child)
        return ast.Slice(*bounds)

    def tuple_display(self, node: Node) -> ast.expr:
        return ast.Tuple(self.each(node), ast.Load())

    def list_display(self, node: Node) -> ast.expr:
        return ast.List(self.each(node), ast.Load())

    def set_display(self, node: Node) -> ast.expr:
        return ast.Set(self.each(node))

    def dict_display(self, node: Node) -> ast.expr:
        entries = self.each(node)
        return ast.Dict([key for key, _ in entries], [value for _, value in entries])

    def entry(self, node: Node) -> tuple[ast.expr | None, ast.expr]:
        *key, value = self.each(node)
        return key[0] if key else None, value

    def generator(self, node: Node) -> ast.expr:
        element, *clauses = self.each(node)
        return ast.GeneratorExp(element, clauses)

    def list_comprehension(self, node: Node) -> ast.expr:
        element, *clauses = self.each(node)
        return ast.ListComp(element, clauses)

    def set_comprehension(self, node: Node) -> ast.expr:
        element, *clauses = self.each(node)
        return ast.SetComp(element, clauses)

    def dict_comprehension(self, node: Node) -> ast.expr:
        key, value, *clauses = self.each(node)
        return ast.DictComp(key, value, clauses)

    def clause(self, node: Node) -> ast.comprehension:
        target, items, *filters = self.each(node)
        return ast.comprehension(self.stored(target), items, filters, 0)

    def call(self, node: Node) -> ast.expr:
        function, *arguments = self.each(node)
        call = ast.Call(function, [], [])
        for argument in arguments:
            named = [keyword.arg for keyword in call.keywords]
            if isinstance(argument, ast.keyword):
                if argument.arg and argument.arg in named:
                    message = f"The argument {quoted(argument.arg)} is given twice."
                    self.reporter.error(argument, "bad-argument", message, "Remove one of them.")
                call.keywords.append(argument)
            else:
                if None in named or (named and not isinstance(argument, ast.Starred)):
                    message = "A positional argument can't follow a keyword argument."
                    self.reporter.error(
                        argument, "bad-argument", message, "Move it forward, or give its name."
                    )
                call.args.append(argument)
        return call

    def keyword(self, node: Node) -> ast.keyword:
        first = leaves(node)[0]
        return ast.keyword(None if first == "**" else self.identifier(first), self.each(node)[0])

    def lambda_function(self, node: Node) -> ast.expr:
        return ast.Lambda(self.signature(node), self.build(branches(node)[-1]))

    def signature(self, function: Node) -> ast.arguments:
        """The parameters of a `def` or a lambda."""
        first = branches(function)[0]
        signature = ast.arguments([], [], None, [], [], None, [])
        star = None
        for node in branches(first) if first.data in ("parameters", "lambda_parameters") else ():
            sign = str(node.children[0])
            if problem := _misplaced(sign, after(node, "=") is not None, signature, star is not None):
                help = "Order them as in `def f(plain, default=1, *rest, keyword_only, **options)`."
                self.reporter.error(start_of(node), "bad-parameter", problem, help)
            parameter, default = self._parameter(node), self.optional(after(node, "="))
            if parameter is None and sign == "/":
                signature.posonlyargs, signature.args = signature.posonlyargs + signature.args, []
            elif parameter is None or sign == "*":
                star, signature.vararg = node, parameter
            elif sign == "**":
                signature.kwarg = parameter
            elif star is not None:
                signature.kwonlyargs.append(parameter)
                signature.kw_defaults.append(default)
            else:
                signature.args.append(parameter)
                signature.defaults += [default] if default else []
        if star is not None and not (signature.vararg or signature.kwonlyargs):
            self.reporter.error(
                start_of(star), "bad-parameter", "No parameter follows this `*`.", "Remove it."
            )
        return signature

    def _parameter(self, node: Node) -> ast.arg | None:
        name = next((token for token in leaves(node) if token.type == "NAME"), None)
        if name is None:
            return None
        annotation = after(node, ":")
        parameter = ast.arg(self.identifier(name), self.optional(annotation))
        return self.place(parameter, start_of(name), end_of(annotation or name))

    def stored(self, target: ast.expr) -> ast.expr:
        """Turns what was parsed as a value into something assigned to."""
        if not isinstance(
            target, ast.Name | ast.Subscript | ast.Attribute | ast.Starred | ast.Tuple | ast.List
        ):
            message = "Only a name, an item such as `x[k]`, or a tuple of those can be assigned to."
            self.reporter.error(target, "bad-target", message, "Assign to a name, or compare with `==`.")
            return target
        target.ctx = ast.Store()
        if isinstance(target, ast.Starred):
            self.stored(target.value)
        elif isinstance(target, ast.Tuple | ast.List):
            stars = [
                n for n, element in enumerate(target.elts) if isinstance(self.stored(element), ast.Starred)
            ]
            if len(stars) > 1 or (stars and stars[0] > _MOST_BEFORE_STAR):
                message = f"A target can have one `*`, with at most {_MOST_BEFORE_STAR} names before it."
                self.reporter.error(target.elts[stars[-1]], "bad-target", message, "Take slices instead.")
        return target


def _misplaced(sign: str, has_default: bool, earlier: ast.arguments, after_star: bool) -> str | None:
    """Why a parameter, which starts with `sign`, can't follow the earlier ones."""
    if earlier.kwarg:
        return "Nothing can follow a `**` parameter."
    if sign == "/":
        return "This `/` is out of place." if after_star or earlier.posonlyargs or not earlier.args else None
    if sign == "*":
        return "A function can have only one `*`." if after_star else None
    if sign != "**" and earlier.defaults and not has_default and not after_star:
        return "A parameter without a default can't follow one with a default."
    return None
