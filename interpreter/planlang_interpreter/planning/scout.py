"""The fact sheet: what a lead must know of the work without reading it. Equal inputs give equal bytes."""

import json
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from pathlib import PurePosixPath

from planlang.prices import NOMINAL_INPUT_TOKENS, NOMINAL_OUTPUT_TOKENS
from planlang.work import Folder, Table
from planlang.work.tokens import size_of, tokens_in
from planlang_interpreter.execution.record import worker_limit
from planlang_interpreter.kernel_link.client import Kernel
from planlang_interpreter.planning.measurements import measurements
from planlang_interpreter.text import clip
from planlang_interpreter.words.family import RunContext
from planlang_interpreter.words.files.reading import shards
from planlang_proto.amounts import amount_text, call_price
from planlang_proto.v1.settings_pb2 import Model

_SHARD_SIZES = (4000, 12000, 20000, 40000, 100_000)
_LISTED = 6
_LISTED_COLUMNS = 40


async def fact_sheet(kernel: Kernel, context: RunContext) -> str:
    # What is measured is the finding of bugs, which only a folder can hold.
    measured = await measurements(kernel, context.settings) if isinstance(context.work, Folder) else {}
    said = [f"Measured of `{alias}`: {text}" for alias, text in measured.items()]
    return "\n".join([*_work(context), *_models(context), *said, *_limits(context)])


def _work(context: RunContext) -> Iterator[str]:
    if isinstance(context.work, Folder):
        yield from _folder(context.work)
        if context.settings.models:
            yield from _shards(context, context.work)
    elif isinstance(context.work, Table):
        yield from _table(context.work)
    else:
        yield "Work: none."


def _folder(folder: Folder) -> Iterator[str]:
    tokens = {path: tokens_in(folder.size(path)) for path in folder.paths}
    lines = sum(folder.line_counts.values())
    yield f"Work: {len(tokens):,} files, {lines:,} lines, about {sum(tokens.values()):,} tokens."
    kinds: Counter[str] = Counter()
    folders: Counter[str] = Counter()
    for path, count in tokens.items():
        name = PurePosixPath(path)
        kinds[name.suffix or "none"] += count
        folders["/".join(name.parent.parts[:2]) or "."] += count
    for title, sizes in (
        ("File endings", kinds),
        ("Largest folders", folders),
        ("Largest files", Counter(tokens)),
    ):
        listed = ", ".join(f"{_quoted(name)} {count:,}" for name, count in sizes.most_common(_LISTED))
        yield f"{title}, in tokens: {listed}"


def _shards(context: RunContext, folder: Folder) -> Iterator[str]:
    model = context.model("worker")
    total = tokens_in(sum(map(folder.size, folder.paths)))
    yield "One scan of every shard by `worker`:"
    for size in _SHARD_SIZES:
        count = len(shards(context, size, stable=True))
        cost = count * call_price(model, total // max(count, 1) + 1000, NOMINAL_OUTPUT_TOKENS)
        yield f"- shards({size}): {count:,} shard{'s' * (count != 1)}, costs about {_rounded(cost)}"


def _table(table: Table) -> Iterator[str]:
    yield f"Work: a table of {len(table.rows):,} rows and {len(table.columns)} columns."
    for index, column in enumerate(table.columns[:_LISTED_COLUMNS]):
        cells = [str(row[index]) for row in table.rows]
        mean = tokens_in(sum(map(size_of, cells)) // max(len(cells), 1))
        yield f"- {_quoted(column)}: {len(set(cells)):,} different values, about {mean:,} tokens each"


def _models(context: RunContext) -> Iterator[str]:
    aliases: dict[str, list[str]] = {}
    for alias, model in sorted(context.settings.models.items()):
        aliases.setdefault(_describe(model), []).append(alias)
    yield f"Models, with prices in {context.settings.unit}:" if aliases else "Models: none is configured."
    for description, names in aliases.items():
        yield f"- {', '.join(names)}: {description}"


def _describe(model: Model) -> str:
    nominal = _rounded(call_price(model, NOMINAL_INPUT_TOKENS, NOMINAL_OUTPUT_TOKENS))
    per_token = call_price(model, 1, 1) != call_price(model, 0, 0)
    price = (
        f"priced by the token; price() is {nominal}, for {NOMINAL_INPUT_TOKENS:,} tokens in "
        f"and {NOMINAL_OUTPUT_TOKENS:,} out"
        if per_token
        else f"{nominal} a call, whatever its size"
    )
    context = f"; context of {model.context_tokens:,} tokens" if model.context_tokens else ""
    return f"{model.name}; {price}{context}; answers of up to {model.max_output_tokens:,} tokens"


def _limits(context: RunContext) -> Iterator[str]:
    yield f"Budget: {amount_text(context.budget)} {context.settings.unit}."
    yield f"At most {worker_limit(context):,} workers."
    if context.args:
        yield f"args: {clip(json.dumps(context.args, sort_keys=True), 1000)}"


def _rounded(amount: Decimal) -> str:
    return amount_text(Decimal(f"{amount:.3g}"))


def _quoted(name: str) -> str:
    """Names come from the work, so they must not be able to pass for lines of the sheet."""
    return json.dumps(clip(name, 60), ensure_ascii=False)
