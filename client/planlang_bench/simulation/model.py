"""The simulated model's reply to each request. It goes by the request's data, not by the prompt's words."""

import hashlib
import json
import random
import re
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files as packaged
from typing import Any

from planlang.work import Folder, LineSpan
from planlang_bench.key import Key
from planlang_bench.scoring import NEAR_LINES
from planlang_bench.simulation.chances import Chances, Suspect
from planlang_bench.simulation.profiles import CHARACTERS_PER_TOKEN, Profile

# What `render()` puts above a file's numbered lines.
_HEADER = re.compile(r"^=== (.+?)(?: \([^()]*lines[^()]*\))? ===$", re.MULTILINE)
_NOTED = re.compile(r"NOTED (\{.*\})")


class Unanswerable(Exception):
    """The figures say nothing about such a request."""


@dataclass(frozen=True)
class SimulatedReply:
    text: str
    output_tokens: int = 0
    """0 where the text's length decides."""
    read: str = ""
    """The path that it asks the tool `read` for."""


class SimulatedModel:
    def __init__(self, profile: Profile, key: Key, files: Mapping[str, str]) -> None:
        self._profile, self._folder = profile, Folder(files)
        self._chances = Chances(profile, key, files)
        self._asked: Counter[bytes] = Counter()
        self._counting = threading.Lock()

    def reply(self, messages: Sequence[Mapping[str, Any]], request: Mapping[str, Any]) -> SimulatedReply:
        """`request` is the interpreter's `WorkerRequest`, as JSON."""
        texts = [str(message.get("content") or "") for message in messages]
        dice = self._dice(texts)
        match request["kind"]:
            case "tool_turn":
                return self._explore(texts, _path_read(messages), not request["calls_left"], dice)
            case "notes":
                noted = "\n".join(f"NOTED {finding}" for finding in _NOTED.findall(texts[-1]))
                return SimulatedReply(noted or "Nothing so far.")
            case "plan":
                plan = packaged(__package__).joinpath("lead.plan").read_text(encoding="utf-8")
                plan = plan.replace("100000", str(self._profile.usual_shard))
                return SimulatedReply(f"```python\n{plan}```")
        word, answer = self._answer(request, dice)
        text = json.dumps(answer)
        if len(texts) == 2 and dice.random() < self._profile.repair_rate:
            text = "I have looked at all of it."
        return SimulatedReply(text, self._profile.output_tokens.get(word, 0))

    def _dice(self, texts: Sequence[str]) -> random.Random:
        """A request doesn't show its sample or replicate, so each repeat of it gets the next draw."""
        digest = hashlib.sha256("\0".join(texts).encode(errors="replace")).digest()
        with self._counting:
            self._asked[digest] += 1
            return random.Random(digest + b"%d" % self._asked[digest])

    def _answer(self, request: Mapping[str, Any], dice: random.Random) -> tuple[str, Any]:
        """The word whose measured output it has, if any, and the answer."""
        match request["kind"]:
            case "findings":
                spans = [LineSpan(*span) for span, _ in request["sizes"]]
                shown = [(span.path, self._folder.render(span)) for span in spans]
                return "scan", {"findings": self._scan(shown, dice)[: request["most"]]}
            case "verdicts":
                numbered = enumerate(request["findings"], 1)
                return "check", {"verdicts": [self._verdict(n, finding, dice) for n, finding in numbered]}
            case "ranking":
                numbers = list(range(1, len(request["findings"]) + 1))
                return "report", {"medium": numbers, "summary": "These findings are simulated."}
        # A plan's own question is known by its schema.
        fields = request["schema"].get("properties", {}) if isinstance(request["schema"], dict) else {}
        if "findings" in fields and (shown := _rendered_files("".join(request["task"]))):
            return "scan", {"findings": self._scan(shown, dice)}
        if "next_shard" in fields:
            data = json.loads(request["task"][-1])
            return "", {"next_shard": next(iter(data["unread"]), None)}
        if "mistaken" in fields:
            return "", {"mistaken": []}
        raise Unanswerable("the simulated model answers only scan, check, report and the benchmark's designs")

    def _scan(self, shown: Sequence[tuple[str, str]], dice: random.Random) -> list[dict[str, Any]]:
        """The most certain first."""
        size = sum(len(text) for _, text in shown)
        found = [
            _finding(place, dice)
            for place, offset in self._places(shown)
            if dice.random()
            < place.chance(self._chances.attention(size / CHARACTERS_PER_TOKEN, offset / size))
        ]
        return sorted(found, key=lambda finding: -finding["confidence"])

    def _places(self, shown: Sequence[tuple[str, str]]) -> Iterator[tuple[Suspect, int]]:
        """Given paths with numbered lines of theirs: the places on those lines, each with its offset."""
        start = 0
        for path, text in shown:
            for place in self._chances.by_path.get(path, ()):
                if (offset := text.find(f"\n{place.at.line}| ")) >= 0:
                    yield place, start + offset
            start += len(text)

    def _verdict(self, number: int, finding: Mapping[str, Any], dice: random.Random) -> dict[str, Any]:
        places = self._chances.by_path.get(finding["file"], ())
        near = {abs(place.at.line - finding["line"]): place for place in places}
        known = near and min(near) <= NEAR_LINES
        credit = near[min(near)].credit if known else self._chances.false_positive_rate
        return {"report": number, "reason": "This vote is simulated.", "real": dice.random() < credit}

    def _explore(self, texts: Sequence[str], path: str, is_last: bool, dice: random.Random) -> SimulatedReply:
        """A worker with tools. It notes in each reply what the last file showed, so it needs no state."""
        seen = [place for place, _ in self._places([(path, texts[-1])]) if dice.random() < place.ease]
        new = [json.dumps(_finding(place, dice)) for place in seen]
        if is_last or dice.random() < self._profile.quit_rate:
            noted = [*_NOTED.findall("\n".join(texts)), *new]
            return SimulatedReply(f'{{"findings": [{", ".join(noted)}]}}')
        said = "\n".join(f"NOTED {finding}" for finding in new)
        return SimulatedReply(said, read=dice.choice(self._folder.paths))


def _path_read(messages: Sequence[Mapping[str, Any]]) -> str:
    """What its last reply asked to read, if the last message is the tool's answer."""
    calls = messages[-2].get("tool_calls")
    return json.loads(calls[0]["function"]["arguments"])["path"] if calls else ""


def _rendered_files(text: str) -> list[tuple[str, str]]:
    """The paths and numbered lines in a text that a plan has put together."""
    pieces = _HEADER.split(text)
    return list(zip(pieces[1::2], pieces[2::2], strict=True))


def _finding(place: Suspect, dice: random.Random) -> dict[str, Any]:
    """A bug and a decoy read alike, so that no later request holds anything of the key."""
    return {
        "file": place.at.path,
        "line": place.at.line,
        "function": place.at.function,
        "claim": "This finding is simulated.",
        "confidence": round(dice.uniform(0.5, 1), 2),
    }
