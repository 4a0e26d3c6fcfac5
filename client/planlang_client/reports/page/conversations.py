"""Conversations are most of a page. They are compressed in blocks, each unpacked only when asked for."""

import base64
import gzip
import itertools
import json
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from planlang_client._connection.types import Thread, Worker
from planlang_client.reports.threads import exchanges, paid_for, turn_cost
from planlang_client.reports.wording import count, inert

WORKERS_PER_BLOCK = 50
# Shared out among the workers. It comes to about a third of that in the file.
_CHARACTERS_IN_ALL = 60_000_000
_SHORTEST_CUT = 600


class Conversations:
    def __init__(self, unit: str, expected_workers: int) -> None:
        self._unit = unit
        self._share = _CHARACTERS_IN_ALL // max(expected_workers, 1)
        self.workers: list[tuple[Worker, Decimal]] = []
        """Those seen so far, each with what the run paid for it."""

    def blocks(self, threads: Iterable[Thread]) -> Iterator[str]:
        """Each is a JSON list of conversations, in gzip and then Base64."""
        remaining = iter(threads)
        while block := [self._calls(thread) for thread in itertools.islice(remaining, WORKERS_PER_BLOCK)]:
            packed = gzip.compress(json.dumps(block, ensure_ascii=False).encode(), compresslevel=6, mtime=0)
            yield base64.b64encode(packed).decode()

    def _calls(self, thread: Thread) -> list[dict[str, Any]]:
        self.workers.append((thread.worker, paid_for(thread)))
        calls = list(exchanges(thread))
        most = _longest_kept([len(entry.text) for _, entries in calls for entry in entries], self._share)
        return [
            {
                "cost": turn_cost(turn, self._unit),
                "entries": [(kind, inert(title), inert(_cut(text, most))) for kind, title, text in entries],
            }
            for turn, entries in calls
        ]


def _longest_kept(lengths: list[int], room: int) -> int:
    """The length to cut texts at, so that together they fit. Short ones leave their room to long ones."""
    for done, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - done)):
            return max(share, _SHORTEST_CUT)
        room -= length
    return max(lengths, default=0)


def _cut(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    gap = f"{count(len(text) - most // 2 * 2, 'character')} left out: `planlang show --thread` has them all"
    return f"{text[: most // 2]}\n\n[{gap}]\n\n{text[-(most // 2) :]}"
