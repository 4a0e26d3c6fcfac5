"""Walking the part of a tree that runs."""

import ast
from collections.abc import Iterator


def evaluated_children(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.iter_child_nodes`, less the annotations, which a plan ignores."""
    for field, value in ast.iter_fields(node):
        if field not in ("annotation", "returns", "ctx"):
            for child in value if isinstance(value, list) else (value,):
                if isinstance(child, ast.AST):
                    yield child


def walk_evaluated(node: ast.AST) -> Iterator[ast.AST]:
    """Every node, each before its children."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        yield node
        waiting.extend(evaluated_children(node))
