"""What an endpoint's error means, and what to tell the operator."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl

from planlang_kernel.config.values import EndpointConfig
from planlang_kernel.endpoints.outcomes import Fault, Trouble

_QUOTED_CHARACTERS = 300
_OUT_OF_MONEY = re.compile(
    r"insufficient[_ ](quota|balance|credits|funds)|credit[_ ]balance|spend_limit_exceeded|arrearage"
    r"|billing_hard_limit",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|prompt is too long", re.IGNORECASE)
# Something gave up waiting, while the model may have carried on.
_TIMEOUTS = (408, 504, 524)


def without_secrets(endpoint: EndpointConfig, text: str, shortest: int) -> str:
    in_url = [value for name, value in parse_qsl(endpoint.query) if name != "api-version"]
    for secret in (endpoint.key, *in_url):
        if len(secret) >= shortest:
            text = text.replace(secret, "[key]").replace(json.dumps(secret)[1:-1], "[key]")
    return text


def quote(endpoint: EndpointConfig, text: str) -> str:
    """An endpoint's own words, as one short line that holds no key and no control characters."""
    line = " ".join(without_secrets(endpoint, text, shortest=4).split())[:_QUOTED_CHARACTERS]
    return "".join(character if character.isprintable() else "?" for character in line)


def classify(endpoint: EndpointConfig, status: int, headers: Mapping[str, str], body: Any) -> Fault:
    message, code = _error_of(body)
    said = f"{endpoint.base_url} answered {status} ({quote(endpoint, message) or 'no details'})"
    if status < 300:
        if not (isinstance(code, int) and 400 <= code < 500):
            return Fault(Trouble.TRANSIENT, said, billable=True)
        status = code
    wait = _retry_after(headers)
    if wait is None and (status == 402 or (status < 500 and _OUT_OF_MONEY.search(f"{code} {message}"))):
        return Fault(Trouble.OUT_OF_QUOTA, f"{said}. The account is out of quota: add credit, then resume")
    if status in (401, 403):
        return Fault(Trouble.MISCONFIGURED, f"{said}. {_key_advice(endpoint)}")
    if status in (404, 405) or status < 400:
        advice = f"Check the model's name and {url_setting(endpoint)}, which usually ends in /v1"
        return Fault(Trouble.MISCONFIGURED, f"{said}. {advice}")
    if status != 429 and _TOO_LONG.search(f"{code} {message}"):
        return Fault(Trouble.FINAL, f"{said}. Set the model's context_tokens to what the endpoint allows")
    again = (status in (402, 408, 409, 429) or status >= 500) and headers.get("x-should-retry") != "false"
    return Fault(Trouble.TRANSIENT if again else Trouble.FINAL, said, status in _TIMEOUTS, wait)


def url_setting(endpoint: EndpointConfig) -> str:
    own = f"endpoints.{endpoint.name}.base_url"
    return f"LLM_BASE_URL (or {own})" if endpoint.name == "default" else own


def _key_advice(endpoint: EndpointConfig) -> str:
    if endpoint.key:
        return f"Check the key in {endpoint.key_variable}, and that it may use this model"
    if endpoint.key_variable:
        return f"No key was sent: set {endpoint.key_variable}"
    return f"No key was sent: name its variable in endpoints.{endpoint.name}.api_key_env"


def _error_of(body: Any) -> tuple[str, Any]:
    """The message and the code, from any of the shapes that providers use."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
    if isinstance(body, dict):
        return str(body.get("message") or body.get("detail") or body), body.get("code") or body.get("type")
    return str(body), None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value := headers.get(name, "")):
            return float(value) / per_second
    try:
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None
