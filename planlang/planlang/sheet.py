"""The language sheet: all that a lead model is told about how to write a plan."""

from __future__ import annotations

from typing import TYPE_CHECKING

from planlang.context import Context
from planlang.runtime.builtins import BUILTINS
from planlang.words import Word, words_for

if TYPE_CHECKING:
    from planlang.work import WorkKind

_SHEET = """\
# The plan language

A plan is a short program in a subset of Python 3.11. It starts workers, combines their answers, and assigns \
`result`, a JSON value, at the top level. It has at most {max_lines:,} lines and {max_characters:,} characters.

## Syntax

Allowed: assignment (with unpacking, `x[k] = v`, `x[k] += 1`), `for`, `if`/`elif`/`else`, `break`, `continue`, \
`pass`, `def`, `return`, `lambda`, literals, f-strings, lists, tuples, dicts, sets, comprehensions, generator \
expressions, slices, `*` and `**` unpacking, `a if c else b`, `and or not`, `+ - * / // % | & ^`, comparisons, and \
calls of the ordinary methods of str, list, dict and set.

The only built-ins: {builtins}.

Refused: `while` (write `for turn in range(n)` with `break`), recursion, `import`, `class`, `try`, `raise`, \
`assert`, `with`, `global`, `nonlocal`, `del`, `yield`, `async`, `match`, decorators, `:=`, the power operator \
`**`, shifts, `.format` (write an f-string), any attribute that is not a method, names that start with `_` (a lone \
`_` is fine), and integer literals above 1,000,000. There is no `print`, `map`, `filter`, `json`, `re` or `math`.

## Rules that are easy to miss

- `parallel` takes functions, not results. Bind each loop variable as a default: \
`parallel([lambda p=p: agent("...", data=p) for p in parts])`. Without `p=p`, every thunk sees the last `p`.
- Calls run one after another unless they are in `parallel` or `pipeline`. Have thunks return their values; don't \
change a shared list or dict in them.
- A failed worker raises nothing: `agent` gives `None`. Test for it before you index or loop over an answer.
- The same question with the same `sample` has one answer. To ask again, as for a vote, a retry or another pass, \
give a different `sample`.
- Thunks that each return a list give a list of lists: `flatten` it.
- Records are dicts: write `f["line"]`, never `f.line`.
- Don't use a word below as the name of a top-level variable, loop variable or function.
- Inside an f-string's braces, use the other kind of quote and no backslash: `f"{{f['file']}}"`.
- Don't add to or remove from a collection while you loop over it.
- Cap a list whose length depends on answers, as in `places[:96]`, before you start workers for it.

## Words

{words}
"""


def language_sheet(kind: WorkKind | None, context: Context) -> str:
    return _SHEET.format(
        max_lines=context.max_lines,
        max_characters=context.max_characters,
        builtins=f"`{' '.join(sorted(BUILTINS))}`",
        words="\n".join(map(_entry, words_for(kind))),
    )


def _entry(word: Word) -> str:
    return f"- `{word.signature}`: {word.meaning}" + (f" Workers: {word.workers}." if word.workers else "")
