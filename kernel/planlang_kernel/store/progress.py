"""What an interpreter records as a run goes: workers, journal entries, notes and the quote."""

from collections.abc import Callable, Sequence
from sqlite3 import Connection
from typing import Any

from planlang_kernel.store import events
from planlang_kernel.store.runs import OwnerToken, check_owner
from planlang_proto.v1.kernel_pb2 import JournalEntry, LoadKeptPlanResponse, Note, SetQuote
from planlang_proto.v1.run_pb2 import Event, Worker

Writer = Callable[[Connection, OwnerToken, Any], None]
# A writer, and what it is to write.
Write = tuple[Writer, Any]


def record(db: Connection, owner: OwnerToken, steps: Sequence[Write]) -> None:
    check_owner(db, owner)
    for write, value in steps:
        write(db, owner, value)


def put_worker(db: Connection, owner: OwnerToken, worker: Worker) -> None:
    db.execute(
        "INSERT INTO workers (run, id, journal, is_agent, body) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (run, id) DO UPDATE SET journal = excluded.journal, body = excluded.body",
        (owner.run_id, worker.id, owner.journal, worker.word != "lead", worker.SerializeToString()),
    )
    events.add(db, owner.run_id, Event(worker=worker))


def add_journal_entry(db: Connection, owner: OwnerToken, entry: JournalEntry) -> None:
    db.execute("INSERT INTO journal_entries (run, json) VALUES (?, ?)", (owner.run_id, entry.json))


def add_note(db: Connection, owner: OwnerToken, note: Note) -> None:
    event = Event(phase=note.phase) if note.HasField("phase") else Event(log=note.log)
    events.add(db, owner.run_id, event, note.once)


def set_quote(db: Connection, owner: OwnerToken, command: SetQuote) -> None:
    quote = command.quote
    db.execute(
        "UPDATE run_documents SET quote_body = ? WHERE run = ?", (quote.SerializeToString(), owner.run_id)
    )
    if command.keep_as:
        db.execute("REPLACE INTO kept_plans VALUES (?, ?, ?)", (command.keep_as, quote.plan, quote.origin))
    events.add(db, owner.run_id, Event(quote=quote))


def kept_plan(db: Connection, key: str) -> LoadKeptPlanResponse:
    rows = db.execute("SELECT plan, origin FROM kept_plans WHERE key = ?", (key,)).fetchall()
    return LoadKeptPlanResponse(**dict(rows[0])) if rows else LoadKeptPlanResponse()


def worker(db: Connection, run_id: str, worker_id: str) -> Worker | None:
    rows = db.execute("SELECT body FROM workers WHERE run = ? AND id = ?", (run_id, worker_id)).fetchall()
    return Worker.FromString(rows[0][0]) if rows else None


def workers(db: Connection, run_id: str) -> list[Worker]:
    rows = db.execute("SELECT body FROM workers WHERE run = ? ORDER BY position", (run_id,))
    return [Worker.FromString(body) for (body,) in rows]


def journal(db: Connection, run_id: str) -> list[JournalEntry]:
    rows = db.execute("SELECT json FROM journal_entries WHERE run = ? ORDER BY position", (run_id,))
    return [JournalEntry(json=text) for (text,) in rows]
