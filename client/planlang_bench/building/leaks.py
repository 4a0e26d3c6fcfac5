"""The leak tests: no simple feature of a file may tell that it holds a bug."""

import ast
import re
from collections.abc import Mapping, Sequence

from planlang_bench.building.examples import Module, docstrings

LEAK_AUROC = 0.6

Features = Mapping[str, float]


def features(module: Module) -> Features:
    lines = module.source.count("\n") + 1
    functions = len(re.findall(r"(?m)^[ \t]*(?:async )?def ", module.source))
    return {
        "lines": lines,
        "examples": len(module.examples),
        "examples_per_function": len(module.examples) / max(functions, 1),
        "docstring_share": sum(map(_height, docstrings(module.tree))) / lines,
        "blank_runs": len(re.findall(r"\n(?:[ \t]*\n){2,}", module.source)),
    }


def separation(buggy: Sequence[Features], clean: Sequence[Features]) -> dict[str, float]:
    """Each feature's AUROC, in whichever direction tells more: 0.5 says nothing, and 1 gives all away."""
    return {name: _auroc([f[name] for f in buggy], [f[name] for f in clean]) for name in buggy[0]}


def _auroc(these: Sequence[float], those: Sequence[float]) -> float:
    wins = sum((this > that) + (this == that) / 2 for this in these for that in those)
    share = wins / (len(these) * len(those))
    return round(max(share, 1 - share), 4)


def _height(docstring: ast.Constant) -> int:
    return (docstring.end_lineno or docstring.lineno) - docstring.lineno + 1
