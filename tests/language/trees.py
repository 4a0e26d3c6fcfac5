"""Holds a tree against Python's own."""

import ast
import sys
import warnings


def assert_same_as_python(tree, text):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        python = ast.parse(text)
    assert _shape(tree, placed=True) == _shape(python, placed=True), text


def _shape(node, placed):
    if isinstance(node, list):
        return [_shape(item, placed) for item in node]
    if not isinstance(node, ast.AST):
        return repr(node)
    place = [getattr(node, name) for name in node._attributes] if placed else None
    if isinstance(node, ast.JoinedStr):
        return "f-string", place, _pieces(node, placed)
    return type(node), place, [_shape(getattr(node, name, None), placed) for name in node._fields]


def _pieces(node, placed):
    """Versions differ in how they cut and place an f-string's text, and 3.11 misplaces its fields."""
    pieces = [""]
    for piece in getattr(node, "values", [node]):
        if isinstance(piece, ast.Constant):
            pieces[-1] += piece.value
        else:
            value = _shape(piece.value, placed and sys.version_info >= (3, 12))
            pieces += [
                (value, piece.conversion, piece.format_spec and _pieces(piece.format_spec, placed)),
                "",
            ]
    return pieces
