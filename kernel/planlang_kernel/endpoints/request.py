"""The body of a request. What differs between providers is decided here, after the ledger's key is made."""

import json
from typing import Any

from planlang_kernel.config.values import EndpointConfig
from planlang_kernel.endpoints.tool_calls import wire_message
from planlang_proto.v1.kernel_pb2 import Question
from planlang_proto.v1.settings_pb2 import Model

# Their reasoning models refuse `max_tokens`, while several other servers ignore the newer field.
_NEWER_CAP_DOMAINS = (".openai.com", ".openai.azure.com", ".cognitiveservices.azure.com", ".ai.azure.com")


def request_body(endpoint: EndpointConfig, model: Model, question: Question) -> bytes:
    body: dict[str, Any] = {
        "model": model.name,
        "messages": [wire_message(message) for message in question.messages],
        _cap_field(endpoint): model.max_output_tokens,
    }
    if question.tools_json:
        # Without a response format, which would keep many models from calling a tool.
        body["tools"] = json.loads(question.tools_json)
    elif endpoint.json_mode != "prompt" and (
        form := _response_format(endpoint.json_mode, question.schema_json)
    ):
        body["response_format"] = form
    return json.dumps(body | json.loads(model.params_json or "{}")).encode()


def _cap_field(endpoint: EndpointConfig) -> str:
    if endpoint.max_tokens_field:
        return endpoint.max_tokens_field
    return "max_completion_tokens" if endpoint.host.endswith(_NEWER_CAP_DOMAINS) else "max_tokens"


def _response_format(mode: str, schema_json: str) -> dict[str, Any] | None:
    try:
        schema = json.loads(schema_json)
    except ValueError:
        return None
    if mode == "schema":
        return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    # This mode forces an object, which would make every answer to another schema invalid.
    return {"type": "json_object"} if isinstance(schema, dict) and schema.get("type") == "object" else None
