import gzip
import json
import random
from pathlib import Path

import pytest

from planlang_kernel.config import load_config
from planlang_kernel.endpoints.outcomes import Completion, Trouble
from planlang_kernel.endpoints.protocols import HttpReply
from planlang_kernel.endpoints.protocols.chat import ChatCompletions
from tests.kernel.driver import KEY, question
from tests.support.endpoint import Response, completion

SHELL = {"LLM_BASE_URL": "http://localhost:1/v1", "LLM_MODEL": "m", "LLM_API_KEY": KEY}
ENDPOINT = load_config(Path("/dev/null"), SHELL).models["worker"].endpoint


def read(body, status=200, headers=None):
    reply = HttpReply(status, headers or {}, json.dumps(body).encode())
    return ChatCompletions(ENDPOINT, "USD").decode(question("q", tools_json="[]"), reply)


def test_what_goes_over_the_wire(start, endpoint):
    kernel = start(endpoint='json_mode = "object"', model="price_per_call = 1\nparams = {temperature = 0.6}")
    kernel.create().ask([["a", "b"]], schema_json='{"type": "object"}').wait(1).finish()
    [request] = endpoint.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert request.body == {
        "model": "m",
        "messages": [{"role": "user", "content": "ab"}],
        "max_tokens": 8000,
        "temperature": 0.6,
        "response_format": {"type": "json_object"},
    }


def test_a_compressed_reply_is_read(start, endpoint):
    packed = gzip.compress(json.dumps(completion("small").body).encode())
    endpoint.answer = lambda request: Response(packed, headers={"Content-Encoding": "gzip"})
    assert start().create().ask(["q"]).wait(1).finish().replies[0].answer.text == "small"


@pytest.mark.parametrize(
    ("content", "finish_reason", "text", "defect"),
    [
        ('<think>{"draft": 1}</think>\n{"a": 2}', "stop", '{"a": 2}', ""),
        ("hmm\n</think>\n\nyes", "stop", "yes", ""),
        ('{"code": "x </think>[0]"}', "stop", '{"code": "x </think>[0]"}', ""),
        ("it strips the </think> tag", "stop", "it strips the </think> tag", ""),
        ([{"type": "thinking", "text": "no"}, {"type": "text", "text": "a"}, {"text": "b"}], None, "ab", ""),
        ("a\ud800", "stop", "a?", ""),
        ("<think>never ends", "length", "", "cut off"),
        ("{}", "length", "{}", "cut off"),
        (None, "stop", "", "blank"),
        (None, "content_filter", "", "filter"),
        ([{"type": "refusal", "refusal": "no"}], "stop", "", "refused: no"),
    ],
)
def test_answers(content, finish_reason, text, defect):
    outcome = read(completion(content, finish_reason=finish_reason).body)
    assert outcome.text == text and defect in outcome.defect and bool(defect) == bool(outcome.defect)


@pytest.mark.parametrize(
    ("counts", "believed"),
    [
        ((5, 2, 20), (5, 15)),
        ((5, None, 7), (5, 2)),
        ((0, 0, 0), None),
        ((5, -1, None), None),
        ((1e18, 1, 1), None),
    ],
)
def test_usage(counts, believed):
    usage = dict(zip(("prompt_tokens", "completion_tokens", "total_tokens"), counts, strict=True))
    assert read(completion("ok", usage=usage).body).usage == believed


@pytest.mark.parametrize(
    ("status", "body", "trouble", "billable"),
    [
        (200, {"error": {"code": 429, "message": "slow"}}, Trouble.THROTTLED, False),
        (200, {"choices": [{"error": "upstream died"}]}, Trouble.TRANSIENT, True),
        (200, "<html>", Trouble.TRANSIENT, True),
        (504, "", Trouble.TRANSIENT, True),
        (500, {"error": "the request exceeds the available context size"}, Trouble.TOO_LONG, False),
        (400, [{"error": {"code": "Arrearage"}}], Trouble.OUT_OF_QUOTA, False),
        (402, {}, Trouble.OUT_OF_QUOTA, False),
        (301, "", Trouble.MISCONFIGURED, False),
    ],
)
def test_errors(status, body, trouble, billable):
    fault = read(body, status)
    assert (fault.trouble, fault.billable) == (trouble, billable)


def test_no_body_raises_or_leaks_the_key():
    chance = random.Random(0)
    names = ["choices", "message", "content", "usage", "error", "finish_reason", "refusal", "code", "text"]
    names += ["tool_calls", "function", "function_call", "arguments"]

    def junk(depth):
        if depth and chance.random() < 0.7:
            fields = {name: junk(depth - 1) for name in chance.sample(names, 3)}
            return fields if chance.random() < 0.7 else [fields]
        return chance.choice([None, True, 7, float("nan"), "", "\ud800", f"{'x' * 290} {KEY}", [], {}])

    for _ in range(1000):
        body = chance.choice([junk(3), {"choices": [{"message": junk(3), "finish_reason": junk(1)}]}])
        outcome = read(
            body, chance.choice([200, 200, 400, 429]), {"retry-after": chance.choice(["", "x", "-1"])}
        )
        said = outcome.text + outcome.defect if isinstance(outcome, Completion) else outcome.message
        assert KEY[:8].encode() not in said.encode()
