"""A worker's conversation, with each message once."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from rich.text import Text

from planlang_client._connection.types import Message, Run, Thread, ToolCall, Turn
from planlang_client.reports.lines import code, heading, line, paragraphs, status, verbatim
from planlang_client.reports.wording import count, money


class ThreadItem(NamedTuple):
    """`kind` is `sent`, `reply`, `tool` or `failure`."""

    kind: str
    title: str
    text: str


def exchanges(thread: Thread) -> Iterator[tuple[Turn, list[ThreadItem]]]:
    """Each call, with what is new in it. A call repeats the conversation so far, or the start of it."""
    before: Sequence[Message] = ()
    for turn in thread.turns:
        known = _shared_start(before, turn.messages)
        goes_on = known == len(before) > 0
        entries, awaited = [], []
        for number, message in enumerate(turn.messages):
            if message.role == "assistant":
                awaited = [call.name for call in message.tool_calls]
            tool = awaited.pop(0) if message.role == "tool" and awaited else "a tool"
            was_the_reply = goes_on and number == known and message.role == "assistant"
            if number < known or was_the_reply:
                continue
            if message.role == "tool":
                entries.append(ThreadItem("tool", f"result of {tool}", message.text))
            else:
                entries += _said("sent", message.role, message.text, message.tool_calls)
        ending = "" if turn.finish_reason in ("", "stop", "tool_calls") else f" ({turn.finish_reason})"
        entries += _said("reply", f"reply{ending}", turn.reply, turn.tool_calls)
        yield turn, entries + [ThreadItem("failure", "failure", turn.failure)] * bool(turn.failure)
        before = turn.messages


def paid_for(thread: Thread) -> Decimal:
    return sum((turn.spent for turn in thread.turns), Decimal(0))


def turn_cost(turn: Turn, unit: str) -> str:
    paid = "from the ledger" if turn.cached else money(turn.spent, unit)
    counted = turn.input_tokens or turn.output_tokens
    return f"{turn.input_tokens:,} tokens in, {turn.output_tokens:,} out, {paid}" if counted else paid


def thread_lines(thread: Thread, run: Run) -> Iterator[Text]:
    worker = thread.worker
    about = (
        worker.word,
        worker.label,
        worker.phase and f"phase {worker.phase}",
        f"model {worker.model}",
        worker.role not in ("", "worker") and f"role {worker.role}",
    )
    yield line(
        (f"Worker {worker.id} ", "bold"), status(worker.status), ": ", ", ".join(str(a) for a in about if a)
    )
    if worker.line and run.quote:
        source = run.quote.plan.split("\n")[worker.line - 1 : worker.line]
        yield from code(source, "plan.py", first=worker.line)
    if worker.failure:
        yield from paragraphs(worker.failure, indent=2, style="red")
    for number, (turn, entries) in enumerate(exchanges(thread), 1):
        yield heading(f"Call {number}", turn_cost(turn, run.unit))
        for entry in entries:
            yield line((f"{entry.title}:", "red" if entry.kind == "failure" else "cyan"))
            yield verbatim("  " + entry.text.rstrip("\n").replace("\n", "\n  "))
    spent = paid_for(thread)
    full = f" ({money(worker.price, run.unit)} at full price)" if worker.price > spent else ""
    tools = "".join(f", {name} {count(uses, 'time')}" for name, uses in sorted(worker.tool_uses.items()))
    yield heading(
        "In all", f"{count(len(thread.turns), 'call')}{tools}, spent {money(spent, run.unit)}{full}"
    )


def _said(kind: str, title: str, text: str, calls: Sequence[ToolCall]) -> list[ThreadItem]:
    used = [ThreadItem("tool", f"call of {call.name}", call.arguments) for call in calls]
    return [ThreadItem(kind, title, text), *used] if text else used


def _shared_start(before: Sequence[Message], now: Sequence[Message]) -> int:
    pairs = enumerate(zip(before, now, strict=False))
    return next((number for number, (old, new) in pairs if old != new), min(len(before), len(now)))
