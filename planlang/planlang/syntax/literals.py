"""Builds numbers, strings and f-strings."""

import ast
import re
import sys
import unicodedata
from collections.abc import Iterator

from lark import Token

from planlang.reporter import quoted
from planlang.syntax.nodes import Builder, Node, Part, branches, end_of, leaves, start_of

MAX_INTEGER = 1_000_000

_DIGITS = r"[0-9](?:_?[0-9])*"
_DECIMAL = re.compile(r"[1-9](?:_?[0-9])*|0(?:_?0)*")
_PREFIXED = re.compile(r"0x(?:_?[0-9a-f])+|0o(?:_?[0-7])+|0b(?:_?[01])+")
_FLOAT = re.compile(
    rf"(?:{_DIGITS}\.(?:{_DIGITS})?|\.{_DIGITS})(?:e[+-]?{_DIGITS})?|{_DIGITS}e[+-]?{_DIGITS}"
)
_ESCAPE = re.compile(
    r"\\(?:(?P<octal>[0-7]{1,3})|(?P<hex>x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})"
    r"|N\{(?P<name>[^}]+)\}|(?P<other>.))",
    re.DOTALL,
)
_SIMPLE_ESCAPES = dict(zip("\\'\"abfnrtv", "\\'\"\a\b\f\n\r\t\v", strict=True)) | {"\n": ""}
_CONSTANTS = {"None": None, "True": True, "False": False, "...": ...}


class LiteralBuilder(Builder):
    def constant(self, node: Node) -> ast.expr:
        return ast.Constant(_CONSTANTS[leaves(node)[0]])

    def number(self, node: Node) -> ast.expr:
        text, start = str(leaves(node)[0]).lower(), start_of(node)
        if _FLOAT.fullmatch(text):
            return ast.Constant(float(text))
        if _DECIMAL.fullmatch(text) or _PREFIXED.fullmatch(text):
            # Python itself refuses to convert thousands of digits.
            if len(text) < 100 and int(text, 0) <= MAX_INTEGER:
                return ast.Constant(int(text, 0))
            message = f"Integer literals above {MAX_INTEGER:,} are refused."
            help = 'Use a smaller number, or a float such as `2e6`. For "no limit", write `float("inf")`.'
            self.reporter.error(start, "large-integer", message, help)
        elif text.endswith("j"):
            self.reporter.error(
                start, "refused-literal", "Complex numbers are refused.", "Use an int or a float."
            )
        else:
            help = "Write it like `20000`, `20_000`, `0.5` or `1e-3`, with no leading zero and no unit."
            self.reporter.error(start, "bad-literal", f"{quoted(text)} is not a number.", help)
        return ast.Constant(0)

    def strings(self, node: Node) -> ast.expr:
        """Strings side by side are one."""
        pieces = [piece for part in node.children for piece in self._string(part)]
        if branches(node):
            return ast.JoinedStr(_merged(pieces))
        kind = "u" if leaves(node)[0].startswith("u") else None
        return ast.Constant("".join(map(_text_of, pieces)), kind)

    def _string(self, part: Part) -> Iterator[ast.expr]:
        if not isinstance(part, Token):
            yield from self._pieces(part, raw="r" in leaves(part)[0].lower())
            return
        literal = part.lstrip("rbuRBU")
        prefix = part[: -len(literal)].lower()
        if "b" in prefix:
            self.reporter.error(start_of(part), "refused-literal", "Bytes are refused.", "Remove the `b`.")
        width = 3 if literal.startswith(('"""', "'''")) else 1
        text = literal[width:-width]
        if "r" not in prefix:
            text = self._unescaped(text, start_of(part) + len(prefix) + width)
        yield self.place(ast.Constant(text), start_of(part), end_of(part))

    def _pieces(self, node: Node, raw: bool) -> Iterator[ast.expr]:
        """Of an f-string or a format spec."""
        for part in node.children:
            if not isinstance(part, Token):
                yield from self._field(part, raw)
            elif part.type == "F_TEXT":
                # Braces first: one that an escape gives is never half of a pair.
                text = re.sub(
                    r"(\\\\|\\N\{[^}]*\})|([{}])\2" if not raw else r"()([{}])\2", r"\1\2", str(part)
                )
                text = text if raw else self._unescaped(text, start_of(part))
                yield self.place(ast.Constant(text), start_of(part), end_of(part))

    def _field(self, node: Node, raw: bool) -> Iterator[ast.expr]:
        value, *specs = branches(node)
        conversion = next((ord(token[1]) for token in leaves(node) if token.type == "CONVERSION"), -1)
        if node.children[2] == "=":
            start, end = start_of(node) + 1, start_of(node.children[3])
            yield self.place(ast.Constant(self.reporter.source.text[start:end]), start, end)
            if conversion == -1 and not specs:
                conversion = ord("r")
        spec = None
        if specs:
            spec = ast.JoinedStr(_merged(list(self._pieces(specs[0], raw))))
            self.place(spec, start_of(specs[0]), end_of(specs[0]))
        yield self.place(
            ast.FormattedValue(self.build(value), conversion, spec), start_of(node), end_of(node)
        )

    def _unescaped(self, text: str, start: int) -> str:
        def replace(escape: re.Match[str]) -> str:
            character = _meaning(escape)
            if character is None:
                message = f"The escape {quoted(escape[0])} is incomplete or names no character."
                self.reporter.error(
                    start + escape.start(), "bad-literal", message, "For a backslash, write `\\\\`."
                )
            return character or ""

        return _ESCAPE.sub(replace, text)


def _meaning(escape: re.Match[str]) -> str | None:
    if escape["octal"]:
        return chr(int(escape["octal"], 8))
    if escape["hex"]:
        point = int(escape["hex"][1:], 16)
        return chr(point) if point <= sys.maxunicode else None
    if escape["name"]:
        try:
            character = unicodedata.lookup(escape["name"])
        except KeyError:
            return None
        return character if len(character) == 1 else None
    return None if escape["other"] in "xuUN" else _SIMPLE_ESCAPES.get(escape["other"], escape[0])


def _text_of(piece: ast.expr) -> str:
    return str(piece.value) if isinstance(piece, ast.Constant) else ""


def _merged(pieces: list[ast.expr]) -> list[ast.expr]:
    """Joins texts that touch, and drops empty ones."""
    merged: list[ast.expr] = []
    for piece in pieces:
        last = merged[-1] if merged else None
        if isinstance(piece, ast.Constant) and isinstance(last, ast.Constant):
            last.value = _text_of(last) + _text_of(piece)
            last.end_lineno, last.end_col_offset = piece.end_lineno, piece.end_col_offset
        else:
            merged.append(piece)
    return [piece for piece in merged if not isinstance(piece, ast.Constant) or piece.value]
