"""A plan's text, and the three ways to name a place in it.

The lexer counts characters from the start. An `ast` node has a line and a column in UTF-8 bytes, as in
Python. A diagnostic has a line and a column in characters.
"""

import ast
from bisect import bisect_right
from itertools import accumulate

Located = ast.stmt | ast.expr | ast.arg | ast.keyword


class Source:
    def __init__(self, text: str) -> None:
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.lines = text.removesuffix("\n").split("\n")
        self.text = text if text.endswith("\n") else text + "\n"
        """With plain line ends, and one at the end."""
        self._starts = list(accumulate((len(line) + 1 for line in self.lines[:-1]), initial=0))

    def position(self, offset: int) -> tuple[int, int]:
        """The line and the column of a diagnostic."""
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1] + 1

    def node_position(self, offset: int) -> tuple[int, int]:
        """The `lineno` and `col_offset` of a node."""
        line, column = self.position(offset)
        text = self.lines[line - 1]
        return line, column - 1 if text.isascii() else len(text[: column - 1].encode())

    def offset(self, line: int, col_offset: int = 0) -> int:
        before = self.lines[line - 1].encode()[:col_offset].decode() if col_offset else ""
        return self._starts[line - 1] + len(before)
