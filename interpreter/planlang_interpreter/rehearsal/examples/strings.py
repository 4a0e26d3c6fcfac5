"""Free text, and strings that have a format or match a pattern."""

import re
import string
from functools import lru_cache
from importlib import import_module
from random import Random
from typing import Any

from planlang_interpreter.rehearsal.examples.demands import Stuck

LONGEST = 100_000
_MOST_STEPS = 5000
_PROSE = "the value of the first result in the list is checked against a limit in each case of input "
_FORMATS = {
    "date": "20{a:02}-{b:02}-{c:02}",
    "time": "{b:02}:{c:02}:00Z",
    "date-time": "20{a:02}-{b:02}-{c:02}T10:00:00Z",
    "duration": "P{n}D",
    "email": "name{n}@example.com",
    "hostname": "host{n}.example.com",
    "ipv4": "192.0.2.{a}",
    "ipv6": "2001:db8::{n}",
    "uri": "https://example.com/{n}",
    "uuid": "00000000-0000-4000-8000-{n:012}",
    "json-pointer": "/a/{n}",
    "relative-json-pointer": "0/{n}",
}
_FORMATS |= {f"idn-{name}": _FORMATS[name] for name in ("email", "hostname")}
_FORMATS |= dict.fromkeys(("url", "iri", "uri-reference", "iri-reference", "uri-template"), _FORMATS["uri"])
_ALPHABET = string.ascii_letters + string.digits + " _-.,:/@#\n"
_CLASSES = {
    "DIGIT": r"\d",
    "SPACE": r"\s",
    "WORD": r"\w",
    "NOT_DIGIT": r"\D",
    "NOT_SPACE": r"\S",
    "NOT_WORD": r"\W",
}
# Python's own parser, so that a pattern means what it means to the validator.
_parse = lru_cache(maxsize=256)(import_module("re._parser").parse)


def prose(size: int, random: Random) -> str:
    """It starts with a word of its own, so that two texts differ."""
    start = "".join(random.choices(string.ascii_lowercase, k=7))
    return f"{start} {_PROSE * (size // len(_PROSE) + 1)}"[:size]


def formatted(name: str, random: Random) -> str | None:
    if name not in _FORMATS:
        return None
    a, b, c, n = (random.randint(1, most) for most in (99, 12, 28, 9999))
    return _FORMATS[name].format(a=a, b=b, c=c, n=n)


def matching(pattern: str, stretch: int, random: Random) -> str:
    """A likely match: lookarounds are ignored. An open repeat takes up to `stretch` extra turns."""
    return _Speller(stretch, random).spell(_parse(pattern))


class _Speller:
    def __init__(self, stretch: int, random: Random) -> None:
        self._stretch, self._random = stretch, random
        self._groups: dict[int, str] = {}
        self._room = _MOST_STEPS

    def spell(self, nodes: Any) -> str:
        self._spend(1)
        return "".join(self._piece(operator.name, argument) for operator, argument in nodes)

    def _piece(self, operator: str, argument: Any) -> str:
        match operator:
            case "LITERAL":
                return chr(argument)
            case "ANY":
                return self._random.choice(string.ascii_lowercase)
            case "NOT_LITERAL":
                return self._random.choice(string.ascii_lowercase.replace(chr(argument), ""))
            case "IN":
                return self._member(argument)
            case "BRANCH":
                return self.spell(self._random.choice(argument[1]))
            case "ATOMIC_GROUP":
                return self.spell(argument)
            case "SUBPATTERN":
                text = self._groups[argument[0]] = self.spell(argument[3])
                return text
            case "GROUPREF":
                self._spend(len(text := self._groups.get(argument, "")))
                return text
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, body = argument
                turns = min(most, least + self._random.randint(self._stretch // 2, self._stretch))
                return "".join(self.spell(body) for _ in range(turns))
        return ""

    def _member(self, members: Any) -> str:
        if members[0][0].name == "NEGATE":
            options = [c for c in _ALPHABET if not any(_holds(m.name, of, c) for m, of in members[1:])]
        else:
            operator, argument = self._random.choice(members)
            if operator.name != "CATEGORY":
                return chr(self._random.randint(*argument) if operator.name == "RANGE" else argument)
            options = [c for c in _ALPHABET if _holds(operator.name, argument, c)]
        return self._random.choice(options or ["é"])

    def _spend(self, amount: int) -> None:
        self._room -= amount
        if self._room < 0:
            raise Stuck


def _holds(operator: str, argument: Any, character: str) -> bool:
    if operator == "CATEGORY":
        return bool(re.match(_CLASSES[argument.name.removeprefix("CATEGORY_")], character))
    low, high = argument if operator == "RANGE" else (argument, argument)
    return bool(low <= ord(character) <= high)
