"""A message's tool calls and echo as one text, as the store and recordings keep them."""

import json
from collections.abc import Sequence

from planlang_proto.v1.run_pb2 import ToolCall


def pack(calls: Sequence[ToolCall], echo_json: str) -> str:
    """Empty for a message without either. Ledger keys are made of this, so it can't change."""
    if not calls and not echo_json:
        return ""
    return json.dumps({"calls": [[call.id, call.name, call.arguments] for call in calls], "echo": echo_json})


def unpack(text: str | None) -> tuple[list[ToolCall], str]:
    if not text:
        return [], ""
    use = json.loads(text)
    return [ToolCall(id=id, name=name, arguments=given) for id, name, given in use["calls"]], use["echo"]
