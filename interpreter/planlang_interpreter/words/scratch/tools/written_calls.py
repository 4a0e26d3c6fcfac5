"""Tool calls in a reply's text. A server without a parser for its model's format leaves them there."""

import json
import re

from planlang_interpreter.text import sendable
from planlang_proto.v1.run_pb2 import ToolCall

_OPENING = re.compile(r"(?:^|(?<=</tool_call>))[ \t]*<tool_call>", re.MULTILINE)
_DECODER = json.JSONDecoder(strict=False)


def split_calls(text: str, turn: int) -> tuple[str, list[ToolCall]]:
    """The text before the calls, and the calls. One that can't be read has no tool's name."""
    prose, *blocks = _OPENING.split(text)
    calls = []
    for number, block in enumerate(blocks):
        try:
            call, _ = _DECODER.raw_decode(block.lstrip())
            name, arguments = str(call["name"]), call.get("arguments", {})
        except (ValueError, RecursionError, KeyError, TypeError):
            name, arguments = "unreadable", {}
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        calls.append(
            ToolCall(id=f"call{turn:03}{number:02}", name=sendable(name), arguments=sendable(written))
        )
    return prose.strip() if calls else text, calls
