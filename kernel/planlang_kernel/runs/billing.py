"""From a completion to the entry that the ledger keeps and the run pays for."""

from decimal import Decimal

from planlang_kernel.config.values import EndpointConfig
from planlang_kernel.endpoints.faults import context_advice
from planlang_kernel.endpoints.outcomes import Completion
from planlang_kernel.questions import has_more_tokens, item_keys
from planlang_kernel.runs.queues import OpenCall
from planlang_kernel.store import tool_use
from planlang_kernel.store.ledger import LedgerEntry
from planlang_proto.amounts import amount_text

# Text seldom has more bytes than this to a token. Counting tokens costs more, so it comes second.
_SUSPECT_BYTES_PER_TOKEN = 6
# No context is so small that a shorter prompt would be cut.
_SHORTEST_CUT_PROMPT_BYTES = 8000
# Some servers bill the marks around an answer on top of the limit.
_UNCOUNTED_OUTPUT_TOKENS = 32


def ledger_entry(endpoint: EndpointConfig, call: OpenCall, completion: Completion) -> LedgerEntry:
    worst, question = call.worst, call.ask.question
    input_tokens, output_tokens = completion.usage or (worst.input_tokens, worst.output_tokens)
    defect = completion.defect
    if completion.usage and not defect and _prompt_was_cut(call, input_tokens):
        defect = (
            f"the endpoint cut the prompt: it read {input_tokens:,} tokens of {worst.prompt_bytes:,} bytes. "
            f"{context_advice(endpoint)}"
        )
    return LedgerEntry(
        key=call.key,
        model=call.model.name,
        endpoint=call.model.endpoint_identity,
        text=completion.text,
        finish_reason=completion.finish_reason,
        defect=defect,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        usage_reported=completion.usage is not None,
        prompt_bytes=worst.prompt_bytes,
        tool_use_json=tool_use.pack(completion.tool_calls, completion.echo_json),
        items=" ".join(item_keys(call.model, question.sample, call.session.replicate, question.about.items)),
        items_note=question.about.note,
    )


def overrun(call: OpenCall, entry: LedgerEntry, price: Decimal) -> str:
    """Why the endpoint can't be trusted with more calls, if this one cost more than was reserved for it."""
    worst = call.worst
    over_limit = entry.output_tokens > worst.output_tokens + _UNCOUNTED_OUTPUT_TOKENS
    if over_limit and Decimal(call.model.price_per_million_output or 0):
        return (
            f"{entry.endpoint} billed {entry.output_tokens:,} output tokens for a call with a limit of "
            f"{worst.output_tokens:,}. Change the endpoint's max_tokens_field, or turn reasoning off"
        )
    if price > worst.price:
        return (
            f"{entry.endpoint} billed {amount_text(price)} for a call that could cost at most "
            f"{amount_text(worst.price)} ({entry.input_tokens:,} tokens in, {entry.output_tokens:,} out). "
            "Check the model's context_tokens, and that the endpoint adds no long prompt of its own"
        )
    return ""


def _prompt_was_cut(call: OpenCall, tokens: int) -> bool:
    if call.worst.prompt_bytes < max(_SHORTEST_CUT_PROMPT_BYTES, tokens * _SUSPECT_BYTES_PER_TOKEN):
        return False
    # With a wide margin, since this throws away an answer that was paid for.
    return has_more_tokens(call.ask.question, tokens * 3 // 2)
