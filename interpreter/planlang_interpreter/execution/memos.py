"""What running code gave in the middle of a step. A step that a resume starts again must see the same."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from planlang_interpreter.execution.record import JournalEntry


class Memos:
    def __init__(self, append: Callable[[JournalEntry], None]) -> None:
        self._append = append
        self._values: dict[str, Any] = {}
        self._locks: dict[str, asyncio.Lock] = {}

    def restore(self, entries: Iterable[JournalEntry]) -> None:
        self._values |= {entry["memo"]: entry["value"] for entry in entries}

    async def once(self, asked: object, make: Callable[[], Awaitable[Any]]) -> Any:
        key = hashlib.sha256(json.dumps(asked).encode()).hexdigest()
        async with self._locks.setdefault(key, asyncio.Lock()):
            if key not in self._values:
                self._values[key] = await make()
                self._append({"memo": key, "value": self._values[key]})
        return self._values[key]
