"""What every protocol needs to read a reply, without trusting its shape."""

import json
import re
from typing import Any

from planlang_kernel.config.values import EndpointConfig
from planlang_kernel.endpoints.faults import without_secrets
from planlang_proto.secrets import SHORTEST_REAL_KEY

# No model reads or writes this much in one call.
_ABSURD_TOKENS = 10_000_000
# Without its opening tag, the closing one counts only at the start or end of a line, or just before
# JSON. Elsewhere it is more likely quoted from the work.
_END_OF_REASONING = re.compile(r"^</think>|</think>(?=[ \t\r]*$|\s*(?:\{|\[|```))", re.MULTILINE)


def parse_body(data: bytes) -> tuple[str, Any]:
    """The text, and its JSON value. If it has none, the text again."""
    text = data.decode("utf-8-sig", errors="replace")
    try:
        return text, json.loads(text)
    except (ValueError, RecursionError):
        return text, text


def field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def storable(endpoint: EndpointConfig, text: str) -> str:
    """Without keys, and without what UTF-8 can't hold."""
    return without_secrets(endpoint, text, SHORTEST_REAL_KEY).encode(errors="replace").decode()


def token_count(value: Any) -> int | None:
    return int(value) if type(value) in (int, float) and 0 <= value < _ABSURD_TOKENS else None


def without_reasoning(text: str) -> str:
    if text.lstrip().startswith("<think>"):
        end = _END_OF_REASONING.search(text)
        return (text[end.end() :] if end else text.partition("</think>")[2]).lstrip()
    end = _END_OF_REASONING.search(text) if "</think>" in text else None
    if end is None or "<think>" in text[: end.start()] or _is_json(text):
        return text
    return text[end.end() :].lstrip()


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
