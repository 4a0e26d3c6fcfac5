"""What an endpoint's error means, and what to tell the operator."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from planlang_kernel.config.values import EndpointConfig
from planlang_kernel.endpoints.outcomes import Fault, Trouble
from planlang_proto.secrets import redact

_QUOTED_CHARACTERS = 300
_LONGEST_WAIT_SECONDS = 120
# Something gave up waiting, while the model may have carried on.
_TIMEOUTS = (408, 504, 524)
_BUSY = (429, 503, 529)

# These are matched against an error's words: in lower case, and with spaces for underscores.
_TOO_LONG = re.compile(
    r"context (length|size|window)|prompt is too long|range of input length|token count.*exceeds"
)
_BAD_KEY = re.compile(r"(invalid|incorrect|valid) api key|api key (not valid|invalid|expired)")
_BAD_MODEL = re.compile(r"model not (found|exist)|(invalid|unknown) model|not a valid model")
_BAD_CAP = re.compile(r"max (completion )?tokens")
_BAD_FIELD = re.compile(r"(unsupported|unknown|unrecognized) (parameter|value|request argument)")
_BAD_FORMAT = re.compile(r"response format|json (schema|object|mode)|grammar")
_MODERATED = re.compile(r"flagged|moderation|content (filter|policy)")
_WAIT_HINT = re.compile(r"(?:retry|try again) (?:in|after) (\d+(?:\.\d+)?) ?(ms|s|seconds?)\b")


def without_secrets(endpoint: EndpointConfig, text: str, shortest: int) -> str:
    for secret in endpoint.secrets:
        if len(secret) >= shortest:
            text = text.replace(secret, "[key]").replace(json.dumps(secret)[1:-1], "[key]")
    return text


def quote(endpoint: EndpointConfig, text: str) -> str:
    """An endpoint's own words, as one short line that holds no key and no control characters."""
    start = without_secrets(endpoint, text, shortest=4).lstrip()[: 20 * _QUOTED_CHARACTERS]
    line = " ".join(redact(start).split())[:_QUOTED_CHARACTERS]
    return "".join(character if character.isprintable() else "?" for character in line)


def classify(
    endpoint: EndpointConfig, status: int, headers: Mapping[str, str], body: Any, limit_advice: str
) -> Fault:
    """`limit_advice` says what to change if the endpoint refuses the output limit."""
    message, code, kind = _error_of(body)
    said = f"{endpoint.base_url} answered {status} ({quote(endpoint, message) or 'no details'})"
    if status < 300:
        if not (isinstance(code, int) and 400 <= code < 500):
            return Fault(Trouble.TRANSIENT, said, billable=True)
        status = code
    # Only the start: further on, some servers repeat the prompt, which can say anything.
    words = _words(f"{code} {kind} {message[:_QUOTED_CHARACTERS]}")
    wait = _retry_after(headers)
    if wait is None and _is_out_of_money(endpoint, status, words):
        return Fault(Trouble.OUT_OF_QUOTA, f"{said}. The account is out of quota: add credit, then resume")
    if status == 413 or (status == 429 and "request too large" in words):
        return Fault(Trouble.TOO_LONG, f"{said}. Lower the model's context_tokens or max_output_tokens")
    if status != 429 and _TOO_LONG.search(words):
        return Fault(Trouble.TOO_LONG, f"{said}. {context_advice(endpoint)}")
    if status in (400, 422, 500) and _BAD_FORMAT.search(words):
        return Fault(Trouble.FINAL, said, blames_format=True)
    if advice := _setup_advice(endpoint, status, words, limit_advice):
        return Fault(Trouble.MISCONFIGURED, f"{said}. {advice}")
    if not (status in (402, 408, 409, 429) or status >= 500) or headers.get("x-should-retry") == "false":
        return Fault(Trouble.FINAL, said, status in _TIMEOUTS)

    if wait is None and (hint := _WAIT_HINT.search(message.lower())):
        wait = float(hint[1]) / (1000 if hint[2] == "ms" else 1)
    if wait is not None and wait > _LONGEST_WAIT_SECONDS:
        trouble = Trouble.OUT_OF_QUOTA if status < 500 else Trouble.UNREACHABLE
        later = f"{said}. It asks for a wait of {wait / 60:,.0f} minutes: resume after that"
        return Fault(trouble, later, status in _TIMEOUTS, wait)
    if status not in _TIMEOUTS and (status in _BUSY or wait is not None):
        return Fault(Trouble.THROTTLED, said, retry_after=wait)
    return Fault(Trouble.TRANSIENT, said, status in _TIMEOUTS, wait)


def setting(endpoint: EndpointConfig, key: str) -> str:
    return f"endpoints.{endpoint.name}.{key}"


def url_setting(endpoint: EndpointConfig) -> str:
    own = setting(endpoint, "base_url")
    return f"LLM_BASE_URL (or {own})" if endpoint.name == "default" else own


def url_advice(endpoint: EndpointConfig) -> str:
    return f"{url_setting(endpoint)}, which usually ends in {endpoint.provider.usual_path}"


def proxy_advice(endpoint: EndpointConfig) -> str:
    name = endpoint.route.proxy_setting or "HTTPS_PROXY"
    return f'Check the proxy in {name} and its password, or set {setting(endpoint, "proxy")} = "none"'


def context_advice(endpoint: EndpointConfig) -> str:
    advice = "Set the model's context_tokens to what the endpoint allows"
    larger = endpoint.provider.context_setting
    return f"{advice}, or raise {larger} on the server" if larger else advice


def _words(text: str) -> str:
    return text.lower().replace("_", " ")


def _is_out_of_money(endpoint: EndpointConfig, status: int, words: str) -> bool:
    return any(
        sign == str(status) if sign.isdecimal() else status < 500 and _words(sign) in words
        for sign in endpoint.out_of_money
    )


def _setup_advice(endpoint: EndpointConfig, status: int, words: str, limit_advice: str) -> str:
    """What to change, if no call can succeed as things are."""
    refused = status in (400, 422)
    if status == 407:
        return proxy_advice(endpoint)
    if (
        status == 401
        or (status == 403 and not _MODERATED.search(words))
        or (refused and _BAD_KEY.search(words))
    ):
        return _key_advice(endpoint)
    if status == 404 and "max price" in words:
        return "Nobody sells the model at its configured prices: set higher ones"
    if status in (404, 405) or status < 400 or (refused and _BAD_MODEL.search(words)):
        return f"Check the model's name and {url_advice(endpoint)}"
    if refused and _BAD_CAP.search(words):
        return limit_advice
    if refused and _BAD_FIELD.search(words):
        return f"Check the model's params and {setting(endpoint, 'body')}"
    return ""


def _key_advice(endpoint: EndpointConfig) -> str:
    if endpoint.key:
        return f"Check the key in {endpoint.key_variable}, and that it may use this model"
    if endpoint.key_variable:
        return f"No key was sent: set {endpoint.key_variable}"
    return f"No key was sent: name its variable in {setting(endpoint, 'api_key_env')}"


def _error_of(body: Any) -> tuple[str, Any, Any]:
    """The message, the code and the type, from any of the shapes that providers use."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
    if isinstance(body, dict):
        return str(body.get("message") or body.get("detail") or body), body.get("code"), body.get("type")
    return str(body), None, None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value := headers.get(name, "")):
            return float(value) / per_second
    try:
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None
