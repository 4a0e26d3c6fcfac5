"""Reading what an endpoint sent back, without trusting its shape."""

import json
import re
from collections.abc import Mapping
from typing import Any

from planlang_kernel.config.values import EndpointConfig
from planlang_kernel.endpoints.faults import classify, quote, url_advice, without_secrets
from planlang_kernel.endpoints.outcomes import Completion, Fault, Trouble
from planlang_kernel.endpoints.tool_calls import read_tool_calls
from planlang_proto.secrets import SHORTEST_REAL_KEY
from planlang_proto.v1.kernel_pb2 import Question

# No model reads or writes this much in one call.
_ABSURD_TOKENS = 10_000_000
_DEFECTS = {
    "length": "the answer was cut off at the output limit (max_output_tokens)",
    "content_filter": "the endpoint's content filter withheld the answer",
    "error": "the endpoint broke off the answer",
    "aborted": "the endpoint broke off the answer",
    "insufficient_system_resource": "the endpoint broke off the answer",
}
# Without its opening tag, the closing one counts only at the start or end of a line, or just before
# JSON. Elsewhere it is more likely quoted from the work.
_END_OF_REASONING = re.compile(r"^</think>|</think>(?=[ \t\r]*$|\s*(?:\{|\[|```))", re.MULTILINE)


def read_reply(
    endpoint: EndpointConfig, question: Question, status: int, headers: Mapping[str, str], data: bytes
) -> Completion | Fault:
    raw = data.decode("utf-8-sig", errors="replace")
    try:
        body = json.loads(raw)
    except (ValueError, RecursionError):
        body = raw
    if not 200 <= status < 300:
        return classify(endpoint, status, headers, body)
    choices = _field(body, "choices")
    choice = choices[0] if isinstance(choices, list) and choices else None
    if error := _field(body, "error") or _field(choice, "error"):
        return classify(endpoint, status, headers, {"error": error})
    message, finish_reason = _field(choice, "message"), _field(choice, "finish_reason")
    if not isinstance(message, dict) and not isinstance(finish_reason, str):
        problem = (
            f"{endpoint.base_url} sent something that is no chat completion ({quote(endpoint, raw)}). "
            f"Check {url_advice(endpoint)}"
        )
        return Fault(Trouble.TRANSIENT, problem, billable=True)

    def clean(text: str) -> str:
        return without_secrets(endpoint, text, SHORTEST_REAL_KEY).encode(errors="replace").decode()

    content = _field(message, "content")
    text = clean(_without_reasoning(_joined(content, "text")))
    tool_calls, echo = read_tool_calls(question, message if isinstance(message, dict) else {}, clean)
    if finish_reason != "stop":
        finish_reason = quote(endpoint, finish_reason) if isinstance(finish_reason, str) else ""
    refusal = _field(message, "refusal") or (isinstance(content, list) and _joined(content, "refusal"))
    if refusal:
        defect = f"the model refused: {quote(endpoint, str(refusal))}"
    else:
        defect = _DEFECTS.get(
            finish_reason.lower(), "" if text.strip() or tool_calls else "the answer is blank"
        )
    return Completion(text, finish_reason, defect, _usage(_field(body, "usage")), tool_calls, echo)


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def _joined(content: Any, kind: str) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = (_field(part, kind) if _field(part, "type") in (kind, None) else None for part in content)
    return "".join(part for part in parts if isinstance(part, str))


def _without_reasoning(text: str) -> str:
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


def _usage(usage: Any) -> tuple[int, int] | None:
    prompt, completion, total = (
        _count(_field(usage, f"{name}_tokens")) for name in ("prompt", "completion", "total")
    )
    # No prompt has 0 tokens: that is a server which doesn't count.
    if not prompt or (completion is None and (total is None or total < prompt)):
        return None
    # Some providers count reasoning only in the total.
    return prompt, max(completion or 0, (total or 0) - prompt)


def _count(value: Any) -> int | None:
    return int(value) if type(value) in (int, float) and 0 <= value < _ABSURD_TOKENS else None
