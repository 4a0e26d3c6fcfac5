"""The simulated model's reply to each request. It tells a request's kind from its text, as a model would."""

import hashlib
import json
import random
import re
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files as packaged
from typing import Any

from planlang_bench.key import Key
from planlang_bench.scoring import NEAR_LINES
from planlang_bench.simulation.chances import Chances, Suspect
from planlang_bench.simulation.profiles import CHARACTERS_PER_TOKEN, Profile

_HEADER = re.compile(r"^=== (.+?)(?: \([^()]*lines[^()]*\))? ===$", re.MULTILINE)
_REPORT = re.compile(r"^Report (\d+): (.+), line (\d+), in ", re.MULTILINE)
_NOTED = re.compile(r"NOTED (\{.*\})")
_SCHEMA = re.compile(r"JSON Schema:\n(\{.*\})\s*\Z")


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
        self._profile, self._paths = profile, sorted(files)
        self._chances = Chances(profile, key, files)
        self._asked: Counter[bytes] = Counter()
        self._counting = threading.Lock()

    def reply(self, messages: Sequence[Mapping[str, Any]], has_tools: bool) -> SimulatedReply:
        texts = [str(message.get("content") or "") for message in messages]
        dice, task = self._dice(texts), texts[1]
        if has_tools:
            return self._explore(texts, dice)
        if "\n=== the record ===\n" in task:
            return SimulatedReply(
                "\n".join(f"NOTED {noted}" for noted in _NOTED.findall(task)) or "Nothing so far."
            )
        if task.startswith("# The job"):
            plan = packaged(__package__).joinpath("lead.plan").read_text(encoding="utf-8")
            return SimulatedReply(f"```python\n{plan.replace('100000', str(self._profile.usual_shard))}```")
        kind, answer = self._answer(task, dice)
        text = json.dumps(answer)
        if len(texts) == 2 and dice.random() < self._profile.repair_rate:
            text = "I have looked at all of it."
        return SimulatedReply(text, self._profile.output_tokens.get(kind, 0))

    def _dice(self, texts: Sequence[str]) -> random.Random:
        """A request doesn't show its sample or replicate, so each repeat of it gets the next draw."""
        digest = hashlib.sha256("\0".join(texts).encode(errors="replace")).digest()
        with self._counting:
            self._asked[digest] += 1
            return random.Random(digest + b"%d" % self._asked[digest])

    def _answer(self, task: str, dice: random.Random) -> tuple[str, Any]:
        schema = _SCHEMA.search(task)
        fields = json.loads(schema[1]).get("properties", {}) if schema else {}
        if "findings" in fields and _HEADER.search(task):
            return "scan", {"findings": self._scan(task, dice)}
        if "verdicts" in fields:
            return "check", {"verdicts": [self._verdict(report, dice) for report in _REPORT.finditer(task)]}
        if "medium" in fields:
            numbers = [int(number) for number in re.findall(r"(?m)^(\d+)\. ", task)]
            return "report", {"medium": numbers, "summary": "These findings are simulated."}
        if "next_shard" in fields and (unread := re.search(r'"unread": \[(\d*)', task)):
            return "", {"next_shard": int(unread[1]) if unread[1] else None}
        if "mistaken" in fields:
            return "", {"mistaken": []}
        raise Unanswerable("the simulated model answers only scan, check, report and the benchmark's designs")

    def _scan(self, task: str, dice: random.Random) -> list[dict[str, Any]]:
        size = len(task.partition("\n=== end of the files ===")[0])
        found = [
            _finding(place, dice)
            for place, offset in self._shown(task)
            if dice.random()
            < place.chance(self._chances.attention(size / CHARACTERS_PER_TOKEN, offset / size))
        ]
        most = re.search(r"(?m)^List at most (\d+) bugs", task)
        return sorted(found, key=lambda finding: -finding["confidence"])[: int(most[1]) if most else None]

    def _shown(self, text: str) -> list[tuple[Suspect, int]]:
        """The places whose lines are in the text, each with its offset."""
        headers = list(_HEADER.finditer(text))
        ends = [header.start() for header in headers[1:]] + [len(text)]
        return [
            (place, offset)
            for header, end in zip(headers, ends, strict=False)
            for place in self._chances.by_path.get(header[1], ())
            if (offset := text.find(f"\n{place.at.line}| ", header.start(), end)) >= 0
        ]

    def _verdict(self, report: re.Match[str], dice: random.Random) -> dict[str, Any]:
        number, path, line = report.groups()
        near = {abs(place.at.line - int(line)): place for place in self._chances.by_path.get(path, ())}
        known = near and min(near) <= NEAR_LINES
        credit = near[min(near)].credit if known else self._chances.false_positive_rate
        return {"report": int(number), "reason": "This vote is simulated.", "real": dice.random() < credit}

    def _explore(self, texts: Sequence[str], dice: random.Random) -> SimulatedReply:
        """A worker with tools. It notes in each reply what the last file showed, so it needs no state."""
        seen = [place for place, _ in self._shown(texts[-1]) if dice.random() < place.ease]
        new = [json.dumps(_finding(place, dice)) for place in seen]
        if "This is your last reply." in texts[-1] or dice.random() < self._profile.quit_rate:
            noted = [*_NOTED.findall("\n".join(texts)), *new]
            return SimulatedReply(f'{{"findings": [{", ".join(noted)}]}}')
        return SimulatedReply("\n".join(f"NOTED {finding}" for finding in new), read=dice.choice(self._paths))


def _finding(place: Suspect, dice: random.Random) -> dict[str, Any]:
    """A bug and a decoy read alike, so that no later request holds anything of the key."""
    return {
        "file": place.at.path,
        "line": place.at.line,
        "function": place.at.function,
        "claim": "This finding is simulated.",
        "confidence": round(dice.uniform(0.5, 1), 2),
    }
