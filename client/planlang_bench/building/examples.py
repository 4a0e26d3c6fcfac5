"""A file's doctest examples: where they stand, and the file without some of them."""

import ast
import doctest
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Doctest:
    """`docstring` is the line where its docstring starts. `lines` is empty if it can't be cut out cleanly."""

    parsed: doctest.Example
    docstring: int
    lines: range


@dataclass(frozen=True, eq=False)
class Module:
    """A parsed file. Examples are known by their index."""

    path: str
    source: str
    tree: ast.Module
    examples: tuple[Doctest, ...]

    @classmethod
    def parse(cls, path: str, source: str) -> "Module | None":
        """None if this Python can't read the file or its examples."""
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(source)
            lines = source.split("\n")
            examples = [example for docstring in docstrings(tree) for example in _examples(docstring, lines)]
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
        return cls(path, source, tree, tuple(examples))

    def lines_of(self, hidden: Collection[int]) -> set[int]:
        """The lines that go with these examples. A gap that they leave is closed, or it would show."""
        lines = self.source.split("\n")
        gone = {number for index in hidden for number in self.examples[index].lines}
        for after in sorted(number + 1 for number in gone if number + 1 not in gone):
            before = after - 1
            while before in gone:
                before -= 1
            if not lines[before - 1].strip() and lines[after - 1].strip() in ("", '"""', "'''"):
                gone.add(before)
        return gone


def without_lines(source: str, gone: Collection[int]) -> str:
    return "\n".join(line for number, line in enumerate(source.split("\n"), 1) if number not in gone)


def docstrings(node: ast.AST) -> Iterator[ast.Constant]:
    """Those that doctest would run, so none from inside a function."""
    if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        match node.body:
            case [ast.Expr(value=ast.Constant(value=str()) as docstring), *_]:
                yield docstring
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from docstrings(child)


def _examples(docstring: ast.Constant, lines: list[str]) -> Iterator[Doctest]:
    found = doctest.DocTestParser().get_examples(str(docstring.value))
    first, last = docstring.lineno, docstring.end_lineno or docstring.lineno
    # Escapes shift a docstring's lines against the file's, so the prompts are found again in the file.
    prompts = [number for number in range(first + 1, last) if lines[number - 1].lstrip().startswith(">>>")]
    starts = [number for number in prompts if lines[number - 1].strip()[3:].strip()[:1] not in ("", "#")]
    closes_alone = lines[last - 1].strip() in ('"""', "'''")
    for index, example in enumerate(found):
        span = range(0)
        if len(starts) == len(found):
            end = starts[index] + 1
            while end < last and end not in prompts and lines[end - 1].strip():
                end += 1
            if end < last or closes_alone:
                span = range(starts[index], end)
        if not example.options.get(doctest.SKIP):
            yield Doctest(example, first, span)
