"""The audit of the bundled library, answered from a recording."""

import json
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from planlang_client._connection.types import Order
from planlang_client.errors import InputError
from planlang_client.jobs.audit.job import audit_order

_PACKAGE = Path(__file__).resolve().parents[2]
# In a wheel, and in a checkout.
_PLACES = (_PACKAGE / "demo_data", _PACKAGE.parents[1] / "data" / "demo")


@dataclass(frozen=True)
class Demo:
    library: Path
    recording: Path

    @classmethod
    def find(cls) -> "Demo":
        for place in _PLACES:
            if (place / "recording.jsonl").is_file():
                return cls(place / "library", place / "recording.jsonl")
        raise InputError("NO_DEMO", "this installation lacks the demo's files: install planlang again")

    def order(self) -> Order:
        """The usual audit. The lead must be asked just what it was asked then, fact sheet included."""
        with self.recording.open(encoding="utf-8") as lines:
            header = json.loads(lines.readline())
        budget = header["order"].get("budget")
        recorded = Order(
            budget=Decimal(budget) if budget else None, fact_sheet=header["fact_sheet"], replay=True
        )
        return audit_order(recorded, self.library)
