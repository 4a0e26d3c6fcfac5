"""From a completion to the entry that the ledger keeps and the run pays for."""

import re

from planlang_kernel.endpoints.outcomes import Completion
from planlang_kernel.runs.lanes import Call
from planlang_kernel.store import tool_use
from planlang_kernel.store.ledger import Entry

# Text seldom has more bytes than this to a token. Counting words costs more, so it comes second.
_SUSPECT_BYTES_PER_TOKEN = 8
# No context is so small that a shorter prompt would be cut.
_SHORTEST_CUT_PROMPT_BYTES = 8000


def ledger_entry(call: Call, completion: Completion) -> Entry:
    worst = call.worst
    input_tokens, output_tokens = completion.usage or (worst.input_tokens, worst.output_tokens)
    defect = completion.defect
    if completion.usage and not defect and _prompt_was_cut(call, input_tokens):
        defect = (
            f"the endpoint cut the prompt: it read {input_tokens:,} tokens of {worst.prompt_bytes:,} bytes. "
            "Give the server a larger context, or set the model's context_tokens to what it has"
        )
    return Entry(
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
    )


def _prompt_was_cut(call: Call, tokens: int) -> bool:
    if call.worst.prompt_bytes < max(_SHORTEST_CUT_PROMPT_BYTES, tokens * _SUSPECT_BYTES_PER_TOKEN):
        return False
    parts = (part for message in call.ask.question.messages for part in message.parts)
    # A word takes at least one token, so this leaves a wide margin.
    return tokens * 3 < sum(len(re.findall(r"\w+", part)) for part in parts) * 2
