"""Evaluates one expression in one file of the work, and compares the result with what was expected.

It is copied into the scratch folder and run by the work's Python, which may be older than ours and has
none of our packages. Before each step it writes the verdict that holds if that step never returns.
"""

from __future__ import annotations

import ast
import builtins
import importlib
import importlib.util
import itertools
import json
import math
import re
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_PROSE = object()
_MOST_ITEMS, _MOST_CHARACTERS = 10_000, 100_000
_NEGATION = re.compile(r"\b(no|not|never|without|instead|rather)\b|n't\b", re.IGNORECASE)
_SOME_ERROR = re.compile(r"\b(raise[sd]?|throws?|error|exception|reject(s|ed)?|fails?)\b", re.IGNORECASE)


def main() -> None:
    here = Path(__file__).resolve().parent
    request = json.loads((here / "call.json").read_text())

    def report(status: str, got: str, final: bool = True) -> None:
        (here / "verdict.json").write_text(json.dumps([status, got[:_MOST_CHARACTERS], final]))

    try:
        code = compile(request["expression"].strip(), "<call>", "eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return report("not run", "the call is not a Python expression")
    report("not run", "importing the file", final=False)
    try:
        names = vars(_load(Path(request["path"]), request["roots"]))
    except BaseException as error:
        return report("not run", f"importing the file raised {_describe(error)}")

    expected = request["expected"].strip().strip("`")
    report("raised", "the call", final=False)
    try:
        got = eval(code, names)
        if isinstance(got, types.CoroutineType):
            got = importlib.import_module("asyncio").run(got)
        lazy = isinstance(got, Iterator)
        got = list(itertools.islice(got, _MOST_ITEMS)) if lazy else got
    except BaseException as error:
        return report(_judge_error(error, expected, names), _describe(error))
    shown = _show(got)
    report("not run", shown)
    return report(_judge_value(got, lazy, expected, names), shown)


def _load(path: Path, roots: list[str]) -> types.ModuleType:
    file, folders = path.resolve(), [Path(root).resolve() for root in roots]
    top = file.parent
    while (top / "__init__.py").is_file():
        top = top.parent
    # Folders between a source root and the file are namespace packages.
    nearest = max(
        (folder for folder in folders if folder in file.parents), key=lambda folder: len(folder.parts)
    )
    base = nearest if nearest in top.parents else top
    if not all(part.isidentifier() for part in top.relative_to(base).parts):
        base = top
    sys.path[:1] = [str(folder) for folder in (base, *folders, top)]
    sys.argv = [str(path)]
    parts = file.relative_to(base).with_suffix("").parts
    name = ".".join(parts[:-1] if parts[-1] == "__init__" else parts)

    # The work's module wins over one of the same name that this script has loaded.
    for loaded in [loaded for loaded in sys.modules if loaded.partition(".")[0] == parts[0] != "__main__"]:
        del sys.modules[loaded]
    try:
        found = None if name == "__main__" else importlib.util.find_spec(name)
    except ModuleNotFoundError as error:
        if not name.startswith(error.name or ""):
            raise
        found = None
    if found and found.origin == str(file):
        return importlib.import_module(name)
    module = sys.modules["_called"] = types.ModuleType("_called")
    module.__file__ = str(file)
    exec(compile(file.read_bytes(), str(file), "exec", dont_inherit=True), vars(module))
    return module


def _judge_error(error: BaseException, expected: str, names: dict[str, Any]) -> str:
    named = _exceptions_named(expected, names, error)
    if named & {kind.__name__ for kind in type(error).__mro__}:
        return "agrees"
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    if isinstance(error, NameError) and trace and trace.tb_frame.f_code.co_filename == "<call>":
        return "not run"  # the fault is the expression's, not the file's
    vague = not named and _SOME_ERROR.search(expected) and not _NEGATION.search(expected)
    return "not run" if vague and _value(expected, names) is _PROSE else "raised"


def _judge_value(got: object, lazy: bool, expected: str, names: dict[str, Any]) -> str:
    wanted = _value(expected, names)
    if wanted is _PROSE:
        return "differs" if _exceptions_named(expected, names) else "not run"
    # Prose such as "list" or "sorted" happens to be an expression.
    if (callable(wanted) or isinstance(wanted, types.ModuleType)) and not callable(got):
        return "differs" if _is_exception(wanted) else "not run"
    try:
        if isinstance(wanted, Iterator) or (lazy and isinstance(wanted, (tuple, range))):
            wanted = list(itertools.islice(wanted, _MOST_ITEMS))
        return "agrees" if _equal(got, wanted) else "differs"
    except Exception:
        return "not run"


def _exceptions_named(expected: str, names: dict[str, Any], raised: BaseException | None = None) -> set[str]:
    """The exceptions that `expected` asks for. One that it quotes or rules out doesn't count."""
    wish = _NEGATION.split(re.split(r"""['"]""", re.sub(r"n't\b", " not", expected))[0])[0]
    known = {kind.__name__ for kind in type(raised).__mro__ if _is_exception(kind)}
    return {
        word
        for word in re.findall(r"\w+", wish)
        if (word in known and word != "error")
        or re.fullmatch(r"[A-Z]\w*(Error|Exception)", word)
        or _is_exception(names.get(word, getattr(builtins, word, None)))
    }


def _value(expected: str, names: dict[str, Any]) -> Any:
    try:
        tree = ast.parse(expected, mode="eval")
        # "not None", "1 or 2" and "x > 0" describe a value; they aren't one.
        if isinstance(tree.body, (ast.BoolOp, ast.Compare)) or expected.startswith("not "):
            return _PROSE
        return eval(compile(tree, "<expected>", "eval"), {"nan": math.nan, "inf": math.inf, **names})
    except BaseException:
        return _PROSE


def _equal(got: Any, wanted: Any) -> bool:
    """Like ==, but floats may differ by rounding, and objects without == are compared by their fields."""
    if isinstance(got, float) and isinstance(wanted, float):
        return math.isclose(got, wanted) or (math.isnan(got) and math.isnan(wanted))
    if type(got) is type(wanted):
        if type(got) in (list, tuple):
            return len(got) == len(wanted) and all(map(_equal, got, wanted))
        if type(got) is dict:
            return got.keys() == wanted.keys() and all(_equal(got[key], wanted[key]) for key in got)
        if _compares_by_identity(got) and hasattr(got, "__dict__") and not callable(got):
            return got is wanted or (
                (repr(got) == repr(wanted) or " at 0x" in repr(got)) and _equal(vars(got), vars(wanted))
            )
    return bool(got == wanted)


def _compares_by_identity(value: object) -> bool:
    return not any("__eq__" in vars(kind) for kind in type(value).__mro__[:-1])


def _is_exception(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, BaseException)


def _show(value: object) -> str:
    try:
        return repr(value)
    except Exception:
        return f"<{type(value).__name__}>"


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


if __name__ == "__main__":
    main()
