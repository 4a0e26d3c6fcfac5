"""Tool calls: reading them from a reply, and sending them back in a later request."""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

from planlang_proto.v1.kernel_pb2 import Question
from planlang_proto.v1.run_pb2 import ChatMessage, ToolCall

# Some providers refuse the next turn unless they get their reasoning, or its signature, back.
_ECHOED_OF_MESSAGE = (
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "thinking_blocks",
    "extra_content",
)
_ECHOED_OF_CALL = ("extra_content", "provider_specific_fields")


def read_tool_calls(
    question: Question, message: Mapping[str, Any], clean: Callable[[str], str]
) -> tuple[list[ToolCall], str]:
    """The calls in a reply's message, and its `echo_json`. Every text goes through `clean`."""
    listed = message.get("tool_calls") or [{"function": message.get("function_call")}]
    if not question.tools_json or not isinstance(listed, list):
        return [], ""
    # Anthropic wants ids unique in the whole conversation, and some servers count from 0 in each reply.
    taken = {call.id for earlier in question.messages for call in earlier.tool_calls}
    calls: list[ToolCall] = []
    echoes = {}
    for sent in listed:
        if not isinstance(sent, dict) or not isinstance(function := sent.get("function"), dict):
            continue
        call = ToolCall(
            id=clean(_text(sent.get("id"))).strip(),
            name=clean(_text(function.get("name"))),
            arguments=clean(_text(function.get("arguments"))).strip() or "{}",
        )
        while not call.id or call.id in taken:
            # Nine letters and digits is the one form that Mistral takes.
            call.id = hashlib.sha256(f"{len(taken)} {call.id}".encode()).hexdigest()[:9]
        taken.add(call.id)
        calls.append(call)
        if echo := _pick(sent, _ECHOED_OF_CALL):
            echoes[call.id] = echo
    whole = {"message": _pick(message, _ECHOED_OF_MESSAGE), "calls": echoes}
    return calls, clean(json.dumps(whole)) if calls and any(whole.values()) else ""


def wire_message(message: ChatMessage) -> dict[str, Any]:
    text = "".join(message.parts)
    wire: dict[str, Any] = {"role": message.role, "content": text}
    if message.tool_call_id:
        wire["tool_call_id"] = message.tool_call_id
    if not message.tool_calls:
        return wire
    echo = _object(message.echo_json) or {}
    calls = [
        _pick(_pick(echo.get("calls"), (call.id,)).get(call.id), _ECHOED_OF_CALL)
        | {"id": call.id, "type": "function", "function": _wire_function(call)}
        for call in message.tool_calls
    ]
    content = {"content": text if text.strip() else None, "tool_calls": calls}
    return _pick(echo.get("message"), _ECHOED_OF_MESSAGE) | wire | content


def _wire_function(call: ToolCall) -> dict[str, str]:
    # Servers parse earlier calls, and refuse the whole request over a broken one.
    arguments = "{}" if _object(call.arguments) is None else call.arguments
    return {"name": call.name or "unnamed", "arguments": arguments}


def _pick(fields: Any, names: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(fields, dict):
        return {}
    return {name: fields[name] for name in names if fields.get(name) is not None}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
