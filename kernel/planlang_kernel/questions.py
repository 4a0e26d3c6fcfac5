"""A question's key in the ledger, its size, and the most that it can cost."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import islice

from planlang_kernel.store import tool_use
from planlang_kernel.store.ledger import LedgerEntry
from planlang_proto.amounts import amount_text, call_price
from planlang_proto.v1.kernel_pb2 import Answer, Question
from planlang_proto.v1.settings_pb2 import Model

# A token is at least one byte. On top come the chat template's marks and its default system prompt.
_TEMPLATE_TOKENS = 256
_TOKENS_PER_MESSAGE = 16
# Providers explain tools to the model in words of their own, and wrap each call.
_TOOL_TEMPLATE_TOKENS = 1024
_TOKENS_PER_TOOL_CALL = 64
_USUAL_BYTES_PER_TOKEN = 3
# Tokenizers cut text into about these pieces first, and then cut the rarer pieces further.
_PIECE = re.compile(
    r"[\u2e80-\ud7ff]{1,2}|[^\w\n]?_*[^\W\d_\u2e80-\ud7ff]{1,16}|\d{1,3}|[^\w\s]{1,80}\n*|\n+"
)


def ledger_key(model: Model, question: Question, replicate: int) -> str:
    """Changing this orphans every stored answer and recording."""
    asked_of = model.endpoint_identity, model.name, model.params_json, model.max_output_tokens
    fields, uses = [_as_json(*asked_of, question.sample, replicate), question.schema_json], []
    for message in question.messages:
        fields += (message.role, "".join(message.parts))
        uses.append((message.tool_call_id, tool_use.pack(message.tool_calls, message.echo_json)))
    if question.tools_json or any(map(any, uses)):
        # This makes the number of fields odd, so it can't be taken for a message.
        fields.append(json.dumps([question.tools_json, uses]))
    return hashlib.sha256(
        b"".join([b"%d:%b" % (len(data), data) for data in map(str.encode, fields)])
    ).hexdigest()


@lru_cache(maxsize=256)
def _as_json(*values: str | int) -> str:
    return json.dumps(values)


def item_keys(model: Model, sample: int, replicate: int, names: Sequence[str]) -> list[str]:
    """Under these, an answer is found by the items that its question was about."""
    if not names:
        return []
    scope = ledger_key(model, Question(sample=sample), replicate)
    return [hashlib.sha256((scope + name).encode()).hexdigest()[:32] for name in names]


@dataclass(frozen=True, slots=True)
class WorstCase:
    prompt_bytes: int
    input_tokens: int
    output_tokens: int
    price: Decimal

    @property
    def paced_tokens(self) -> int:
        """What a provider counts against its rate limit when the call starts."""
        return min(self.prompt_bytes // _USUAL_BYTES_PER_TOKEN, self.input_tokens) + self.output_tokens


def worst_case(model: Model, question: Question) -> WorstCase:
    texts = [question.tools_json]
    overhead = _TEMPLATE_TOKENS + (_TOOL_TEMPLATE_TOKENS if question.tools_json else 0)
    for message in question.messages:
        texts += (*message.parts, message.tool_call_id, message.echo_json)
        overhead += _TOKENS_PER_MESSAGE
        for call in message.tool_calls:
            texts += (call.id, call.name, call.arguments)
            overhead += _TOKENS_PER_TOOL_CALL
    size = len("".join(texts).encode())
    tokens = size + len(question.schema_json.encode()) + overhead
    tokens = min(tokens, model.context_tokens or tokens)
    return WorstCase(
        size, tokens, model.max_output_tokens, call_price(model, tokens, model.max_output_tokens)
    )


def has_more_tokens(question: Question, tokens: int) -> bool:
    """Whether any usual tokenizer makes more than that of the messages' texts. In doubt, no."""
    parts = [part for message in question.messages for part in message.parts]
    if sum(map(len, parts)) <= tokens:
        return False
    pieces = (piece for part in parts for piece in _PIECE.finditer(part))
    return next(islice(pieces, tokens, None), None) is not None


def priced_answer(model: Model, answer_id: int, entry: LedgerEntry) -> Answer:
    price = call_price(model, entry.input_tokens, entry.output_tokens)
    tool_calls, echo = tool_use.unpack(entry.tool_use_json)
    return Answer(
        id=answer_id,
        text=entry.text,
        defect=entry.defect,
        price=amount_text(price),
        input_tokens=entry.input_tokens,
        output_tokens=entry.output_tokens,
        usage_reported=entry.usage_reported,
        prompt_bytes=entry.prompt_bytes,
        tool_calls=tool_calls,
        echo_json=echo,
    )
