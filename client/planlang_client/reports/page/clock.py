"""When things happened, in seconds of running. A night spent waiting for approval would dwarf the rest."""

from collections.abc import Sequence
from datetime import datetime

from planlang_client._connection.types import Event


class Clock:
    def __init__(self, events: Sequence[Event]) -> None:
        self.times: list[float] = []
        """Of each event."""
        self.spans: dict[str, tuple[float, float | None]] = {}
        """By worker, its last start and its end."""
        self.stops: list[tuple[float, str]] = []
        """Where the run stood still and then went on, with the status that it had."""
        self.superseded: set[str] = set()
        """Workers from before a `--retry-failed`, which starts the plan again."""
        self.end = 0.0

        status, journal = "running", 1
        last: datetime | None = None
        for event in events:
            # An interruption may be noticed only at the next start, days later.
            noticed_late = event.status and event.status.status == "interrupted"
            if last and status == "running" and not noticed_late:
                self.end += max((event.time - last).total_seconds(), 0)
            last = event.time
            self.times.append(self.end)
            if change := event.status:
                if change.status == "running" != status:
                    self.stops.append((self.end, status))
                if change.journal > journal:
                    self.superseded = set(self.spans) - {"lead"}
                status, journal = change.status, max(journal, change.journal)
            elif worker := event.worker:
                if worker.status == "started":
                    self.spans[worker.id] = self.end, None
                else:
                    self.spans[worker.id] = self.spans.get(worker.id, (self.end,))[0], self.end
