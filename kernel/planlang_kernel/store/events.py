"""A run's events, numbered without gaps."""

import time
from sqlite3 import Connection

from planlang_proto.secrets import redact
from planlang_proto.v1.run_pb2 import Event

_ADD = """
    INSERT OR IGNORE INTO events
    VALUES (?1, (SELECT coalesce(max(sequence), 0) + 1 FROM events WHERE run = ?1),
        ?2, (SELECT spent FROM runs WHERE id = ?1), ?3, ?4)
"""


def add(db: Connection, run_id: str, event: Event, once: str = "") -> None:
    """Dropped if the run has an event under `once` already."""
    _redact(event)
    db.execute(_ADD, (run_id, time.time(), once or None, event.SerializeToString()))


def _redact(event: Event) -> None:
    for part, names in (
        (event, ("phase", "log")),
        (event.status, ("message",)),
        (event.worker, ("label", "phase", "failure")),
    ):
        for name in names:
            if (text := getattr(part, name)) and (clean := redact(text)) != text:
                setattr(part, name, clean)


def page(db: Connection, run_id: str, after: int, size: int) -> list[Event]:
    query = "SELECT sequence, time, spent, body FROM events WHERE run = ? AND sequence > ? ORDER BY 1 LIMIT ?"
    events = []
    for sequence, seconds, spent, body in db.execute(query, (run_id, after, size)).fetchall():
        event = Event.FromString(body)
        event.sequence, event.spent = sequence, spent
        event.time.FromMicroseconds(int(seconds * 1e6))
        events.append(event)
    return events
