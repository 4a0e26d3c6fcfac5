"""The body of a request. What differs between providers is decided here, after the ledger's key is made."""

import json
from typing import Any

from planlang_kernel.config.values import EndpointConfig, merged
from planlang_kernel.endpoints.tool_calls import wire_message
from planlang_proto.v1.kernel_pb2 import Question
from planlang_proto.v1.settings_pb2 import Model


def request_body(endpoint: EndpointConfig, model: Model, question: Question, unit: str) -> dict[str, Any]:
    body: dict[str, Any] = {
        "model": model.name,
        "messages": [wire_message(message) for message in question.messages],
        endpoint.max_tokens_field: model.max_output_tokens,
    }
    if question.tools_json:
        # Without a response format, which would keep many models from calling a tool.
        body["tools"] = json.loads(question.tools_json)
    elif endpoint.json_mode != "prompt" and (
        form := _response_format(endpoint.json_mode, question.schema_json)
    ):
        body["response_format"] = form
    rates = float(model.price_per_million_input or 0), float(model.price_per_million_output or 0)
    if endpoint.provider.takes_max_price and unit.upper() == "USD" and any(rates):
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
