"""The Python that the grammar leaves out on purpose: why, and what to write instead."""

from typing import NamedTuple

from planlang.reporter import Code


class Refusal(NamedTuple):
    code: Code
    message: str
    help: str
    read_as: str | None = None
    """A token to parse in its place, so that the rest of the line is checked too. Empty for none at all."""


_TRY = Refusal(
    "refused-try",
    "`try` is refused: a worker that fails gives `None` and raises nothing.",
    "Test the value instead, as in `if answer is None:`, and use `d.get(key)` for a key that may be missing.",
)
_IMPORT = Refusal(
    "refused-import",
    "`import` is refused: a plan can reach only its words and built-ins.",
    "Remove it. `tally` counts, `batches` and `flatten` regroup, and `schema=` gives parsed JSON.",
)
_ASYNC = Refusal(
    "refused-async",
    "`async` and `await` are refused: every word already waits for its answer.",
    "Use plain `def` and plain calls, and `parallel([lambda: ..., ...])` to run several at once.",
    read_as="",
)
_POWER = Refusal(
    "refused-power",
    "The power operator `**` is refused: one line could make a number too large to compute.",
    "Multiply instead, as in `x * x`. To compare spreads, use squares or `abs` and take no root.",
    read_as="*",
)
_SHIFT = Refusal("refused-operator", "Shifts are refused.", "Use `* 2` or `// 2`.", read_as="*")
_MATRIX = Refusal("refused-operator", "The `@` operator is refused.", "Use `sum` over `zip`.", read_as="*")
_SCOPE_HELP = 'Return the new value, or keep it in a dict and change that, as in `state["count"] += 1`.'

DECORATOR = Refusal(
    "refused-decorator",
    "Decorators are refused.",
    "Remove it. Answers are already remembered; to wrap a function, call the wrapper yourself.",
)
MATCH = Refusal("refused-match", "`match` is refused.", "Use `if`, `elif` and `else`.")

BY_TOKEN: dict[str, Refusal] = {
    "while": Refusal(
        "refused-while",
        "`while` is refused: the most turns that a loop can take must be known before the run.",
        "Write `for turn in range(n):` with the most turns you need, and leave with `if done: break`.",
    ),
    "import": _IMPORT,
    "from": _IMPORT,
    "class": Refusal("refused-class", "`class` is refused.", "Use dicts for records, and plain functions."),
    "try": _TRY,
    "except": _TRY,
    "finally": _TRY,
    "raise": Refusal(
        "refused-raise",
        "`raise` is refused: a plan always ends with a result.",
        "Call `log(message)`, and return `None` or put the problem in `result`.",
    ),
    "assert": Refusal(
        "refused-assert",
        "`assert` is refused: a plan always ends with a result.",
        "Test with `if`, and `log` the problem or put it in `result`.",
    ),
    "with": Refusal(
        "refused-with",
        "`with` is refused: a plan has nothing to open or close.",
        'Write the body without it. A stage begins with the plain call `phase("title")`.',
    ),
    "global": Refusal("refused-global", "`global` is refused.", _SCOPE_HELP),
    "nonlocal": Refusal("refused-global", "`nonlocal` is refused.", _SCOPE_HELP),
    "del": Refusal("refused-del", "`del` is refused.", "Use `d.pop(key)`, or build a new collection."),
    "yield": Refusal("refused-yield", "`yield` is refused.", "Collect the values in a list and return it."),
    "async": _ASYNC,
    "await": _ASYNC,
    "**": _POWER,
    "**=": _POWER._replace(read_as="*="),
    "<<": _SHIFT,
    ">>": _SHIFT,
    "<<=": _SHIFT._replace(read_as="*="),
    ">>=": _SHIFT._replace(read_as="*="),
    "@": _MATRIX,
    "@=": _MATRIX._replace(read_as="*="),
    "~": Refusal(
        "refused-operator", "The `~` operator is refused.", "Use `not x`, or `-x - 1`.", read_as="-"
    ),
    ":=": Refusal(
        "refused-walrus",
        "`:=` is refused.",
        "Assign on a line of its own. In a comprehension, write `for name in [value]`.",
        read_as="==",
    ),
}
