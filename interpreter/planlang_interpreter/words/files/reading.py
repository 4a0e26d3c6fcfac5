"""The words that look at the folder, and start no worker."""

from planlang.work import Folder, LineSpan
from planlang_interpreter.words.family import Misuse, RunContext


def folder_of(context: RunContext) -> Folder:
    assert isinstance(context.work, Folder), "these words exist only for a folder"
    return context.work


def span_of(folder: Folder, entry: str) -> LineSpan:
    span = folder.span(entry)
    if span is None:
        raise Misuse(f"the work has no file {entry[:200]!r}: use paths from `work` or entries from shards()")
    return span


def shards(context: RunContext, tokens: int, stable: bool) -> list[list[str]]:
    room = context.rates("worker").room
    return folder_of(context).shards(min(tokens, room or tokens), stable)


def render(context: RunContext, shard: list[str]) -> str:
    folder = folder_of(context)
    return "".join(folder.render(span_of(folder, entry)) for entry in shard)


def read(context: RunContext, path: str) -> str:
    folder = folder_of(context)
    if path in folder.texts:
        return folder.texts[path]
    span = span_of(folder, path)
    return "".join(line + "\n" for line in folder.lines(span.path)[span.first - 1 : span.last])


def locate(context: RunContext, path: str, quote: str) -> int | None:
    folder = folder_of(context)
    # A path here often comes from a model, so an unknown one is "not found" rather than an error.
    span = folder.span(path)
    return folder.locate(span, quote) if span else None
