"""The job: many calls with a 2 KB prompt and a small JSON answer that is checked against a schema."""

import json
import time

AT_ONCE = 64
FILLER = "The quick brown fox jumps over the lazy dog. " * 45
SCHEMA = {
    "type": "object",
    "properties": {"label": {"enum": ["yes", "no"]}, "score": {"type": "number", "minimum": 0, "maximum": 1}},
    "required": ["label", "score"],
}
ANSWER = {"label": "yes", "score": 0.5}


def request(number):
    return {"model": "test", "messages": [{"role": "user", "content": f"Item {number}. {FILLER}"}]}


def checker():
    """From a reply's body to its checked answer."""
    from jsonschema import Draft202012Validator

    validator = Draft202012Validator(SCHEMA)

    def checked(reply):
        answer = json.loads(reply["choices"][0]["message"]["content"])
        validator.validate(answer)
        return answer

    return checked


def asker(session, url):
    """Makes one call with aiohttp, the quickest client that a peer could use."""
    checked = checker()

    async def ask(number):
        async with session.post(f"{url}/chat/completions", json=request(number)) as response:
            return checked(await response.json())

    return ask


class Clock:
    def __init__(self):
        self._start = time.perf_counter()

    def stop(self, answers, calls):
        seconds = time.perf_counter() - self._start
        assert list(answers) == [ANSWER] * calls
        return seconds
