"""Chat completions: OpenAI's older API, which nearly every provider and local server also speaks."""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

from planlang_kernel.config.values import EndpointConfig, merged
from planlang_kernel.endpoints.faults import classify, quote, setting, url_advice
from planlang_kernel.endpoints.outcomes import Completion, Fault, Trouble
from planlang_kernel.endpoints.protocols import HttpReply, HttpRequest
from planlang_kernel.endpoints.reading import field, parse_body, storable, token_count, without_reasoning
from planlang_proto.v1.kernel_pb2 import Question
from planlang_proto.v1.run_pb2 import ChatMessage, ToolCall
from planlang_proto.v1.settings_pb2 import Model

_DEFECTS = {
    "length": "the answer was cut off at the output limit (max_output_tokens)",
    "content_filter": "the endpoint's content filter withheld the answer",
    "error": "the endpoint broke off the answer",
    "aborted": "the endpoint broke off the answer",
    "insufficient_system_resource": "the endpoint broke off the answer",
}
# Some providers refuse the next turn unless they get their reasoning, or its signature, back.
_ECHOED_OF_MESSAGE = (
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "thinking_blocks",
    "extra_content",
)
_ECHOED_OF_CALL = ("extra_content", "provider_specific_fields")


class ChatCompletions:
    """What differs between providers is decided here, after the ledger's key is made."""

    def __init__(self, endpoint: EndpointConfig, unit: str) -> None:
        self._endpoint, self._unit = endpoint, unit
        self._headers = {}
        if key := endpoint.key:
            is_bearer = endpoint.auth_header.lower() == "authorization"
            self._headers[endpoint.auth_header] = f"Bearer {key}" if is_bearer else key

    def encode(self, model: Model, question: Question, *, with_format: bool = True) -> HttpRequest:
        body = _request_body(self._endpoint, model, question, self._unit)
        if not with_format:
            body.pop("response_format", None)
        return HttpRequest("/chat/completions", self._headers, body, "response_format" in body)

    def decode(self, question: Question, reply: HttpReply) -> Completion | Fault:
        endpoint = self._endpoint
        raw, body = parse_body(reply.data)
        if not 200 <= reply.status < 300:
            return self._fault(reply, body)
        choices = field(body, "choices")
        choice = choices[0] if isinstance(choices, list) and choices else None
        if error := field(body, "error") or field(choice, "error"):
            return self._fault(reply, {"error": error})
        message, finish_reason = field(choice, "message"), field(choice, "finish_reason")
        if not isinstance(message, dict) and not isinstance(finish_reason, str):
            problem = (
                f"{endpoint.base_url} sent something that is no chat completion ({quote(endpoint, raw)}). "
                f"Check {url_advice(endpoint)}"
            )
            return Fault(Trouble.TRANSIENT, problem, billable=True)

        def clean(text: str) -> str:
            return storable(endpoint, text)

        content = field(message, "content")
        text = clean(without_reasoning(_joined(content, "text")))
        tool_calls, echo = _read_tool_calls(question, message if isinstance(message, dict) else {}, clean)
        if finish_reason != "stop":
            finish_reason = quote(endpoint, finish_reason) if isinstance(finish_reason, str) else ""
        refusal = field(message, "refusal") or (isinstance(content, list) and _joined(content, "refusal"))
        if refusal:
            defect = f"the model refused: {quote(endpoint, str(refusal))}"
        else:
            defect = _DEFECTS.get(
                finish_reason.lower(), "" if text.strip() or tool_calls else "the answer is blank"
            )
        return Completion(text, finish_reason, defect, _usage(field(body, "usage")), tool_calls, echo)

    def _fault(self, reply: HttpReply, body: Any) -> Fault:
        limit_field = setting(self._endpoint, "max_tokens_field")
        limit_advice = f"Lower the model's max_output_tokens, or change {limit_field}"
        return classify(self._endpoint, reply.status, reply.headers, body, limit_advice)


def _request_body(endpoint: EndpointConfig, model: Model, question: Question, unit: str) -> dict[str, Any]:
    body: dict[str, Any] = {
        "model": model.name,
        "messages": [_wire_message(message) for message in question.messages],
        endpoint.max_tokens_field: model.max_output_tokens,
    }
    if endpoint.describe_requests and question.request_json:
        body["planlang_request"] = question.request_json
    if question.tools_json:
        # Without a response format, which would keep many models from calling a tool.
        body["tools"] = json.loads(question.tools_json)
    elif endpoint.json_mode != "prompt" and (
        form := _response_format(endpoint.json_mode, question.schema_json)
    ):
        body["response_format"] = form
    if endpoint.provider.takes_max_price and unit.upper() == "USD":
        rates = float(model.price_per_million_input or 0), float(model.price_per_million_output or 0)
        if any(rates):
            body["provider"] = {"max_price": {"prompt": rates[0], "completion": rates[1]}}
    body = merged(merged(body, endpoint.body), json.loads(model.params_json or "{}"))
    if endpoint.provider.has_thinking_budget and body.get("enable_thinking") is not False:
        # Together they stay within what was reserved.
        limit, wanted = model.max_output_tokens, body.get("thinking_budget")
        budget = wanted if isinstance(wanted, int) and 0 < wanted < limit else limit // 2
        body |= {"thinking_budget": budget, endpoint.max_tokens_field: limit - budget}
    return body


def _response_format(mode: str, schema_json: str) -> dict[str, Any] | None:
    try:
        schema = json.loads(schema_json)
    except ValueError:
        return None
    if mode == "schema":
        return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    # This mode forces an object, which would make every answer to another schema invalid.
    return {"type": "json_object"} if isinstance(schema, dict) and schema.get("type") == "object" else None


def _wire_message(message: ChatMessage) -> dict[str, Any]:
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


def _joined(content: Any, kind: str) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = (field(part, kind) if field(part, "type") in (kind, None) else None for part in content)
    return "".join(part for part in parts if isinstance(part, str))


def _usage(usage: Any) -> tuple[int, int] | None:
    prompt, completion, total = (
        token_count(field(usage, f"{name}_tokens")) for name in ("prompt", "completion", "total")
    )
    # No prompt has 0 tokens: that is a server which doesn't count.
    if not prompt or (completion is None and (total is None or total < prompt)):
        return None
    # Some providers count reasoning only in the total.
    return prompt, max(completion or 0, (total or 0) - prompt)


def _read_tool_calls(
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
