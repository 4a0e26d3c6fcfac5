"""SQLite with one writer thread, which commits whatever has queued up as one transaction."""

import asyncio
import queue
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import grpc

from planlang_kernel.store import schema
from planlang_proto.amounts import amount_text
from planlang_proto.errors import ServiceError

_P = ParamSpec("_P")
_T = TypeVar("_T")
_LARGEST_GROUP = 1024
# Keys are hashes, so each write lands on another page of their indexes.
_CACHE_KB = 32_000


class StoreError(ServiceError):
    """The store can't be read or written."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(grpc.StatusCode.FAILED_PRECONDITION, "STORE_FAILED", f"the store {path} {problem}")


@dataclass
class Chain:
    """Writes that must leave no gap: once one has failed, so do all that follow it."""

    error: Exception | None = None


@dataclass(slots=True)
class _Job:
    run: Callable[[sqlite3.Connection], Any]
    future: asyncio.Future[Any]
    chain: Chain | None
    result: Any = None
    error: Exception | None = None


class Store:
    """Made and used on the event loop."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.last_failure = ""
        """Why SQLite last refused a write. It is kept here because it can't be stored."""
        self._loop = asyncio.get_running_loop()
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        try:
            version = schema.read_version(path)
            self._writer = self._connect()
            if not version:
                # A kill during the switch to WAL must leave no rollback journal: `read_version` only reads.
                self._writer.execute("PRAGMA journal_mode = OFF")
            self._writer.execute("PRAGMA journal_mode = WAL")
            schema.migrate(self._writer, version)
            self._reader = self._connect()
        except schema.UnknownFormat as error:
            raise StoreError(path, str(error)) from None
        except sqlite3.Error as error:
            raise self._explain(error) from None
        self._thread = threading.Thread(target=self._write_groups, name="store", daemon=True)
        self._thread.start()

    def read(
        self, query: Callable[Concatenate[sqlite3.Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs
    ) -> _T:
        """A quick look at what is committed, without leaving the event loop."""
        try:
            return query(self._reader, *args, **kwargs)
        except sqlite3.Error as error:
            raise self._explain(error) from None

    async def read_much(
        self, query: Callable[Concatenate[sqlite3.Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs
    ) -> _T:
        """A read that may take long, on a thread and a snapshot of its own."""

        def run() -> _T:
            with closing(self._connect()) as db:
                db.execute("BEGIN")
                return query(db, *args, **kwargs)

        try:
            return await asyncio.to_thread(run)
        except sqlite3.Error as error:
            raise self._explain(error) from None

    def write(
        self, change: Callable[Concatenate[sqlite3.Connection, _P], _T], *args: _P.args, **kwargs: _P.kwargs
    ) -> asyncio.Future[_T]:
        """Queues a change at once. The future is done when it is on disk; cancelling it undoes nothing.

        Changes are committed in the order of these calls. One may be rolled back and run again.
        """
        return self.write_in(None, change, *args, **kwargs)

    def write_in(
        self,
        chain: Chain | None,
        change: Callable[Concatenate[sqlite3.Connection, _P], _T],
        *args: _P.args,
        **kwargs: _P.kwargs,
    ) -> asyncio.Future[_T]:
        future: asyncio.Future[_T] = self._loop.create_future()
        self._jobs.put(_Job(lambda db: change(db, *args, **kwargs), future, chain))
        return future

    async def close(self) -> None:
        """Commits what is queued first."""
        self._jobs.put(None)
        await asyncio.to_thread(self._thread.join)
        self._reader.close()
        self._writer.close()

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        db.row_factory = sqlite3.Row
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA foreign_keys = ON")
        db.execute(f"PRAGMA cache_size = -{_CACHE_KB}")
        db.create_function("add_amounts", 2, _add_amounts, deterministic=True)
        return db

    def _write_groups(self) -> None:
        while True:
            taken = [self._jobs.get()]
            while len(taken) < _LARGEST_GROUP and not self._jobs.empty():
                taken.append(self._jobs.get())
            group = [job for job in taken if job]
            self._commit(group)
            self._loop.call_soon_threadsafe(_announce, group)
            if len(group) < len(taken):
                return

    def _commit(self, group: list[_Job]) -> None:
        try:
            self._writer.execute("BEGIN IMMEDIATE")
            for job in group:
                if job.chain and job.chain.error:
                    job.error = job.chain.error
                else:
                    job.result = job.run(self._writer)
            self._writer.execute("COMMIT")
        except Exception as error:
            with suppress(sqlite3.Error):
                self._writer.rollback()
            for job in group:
                if len(group) > 1:
                    # One change that fails must not take a paid answer down with it.
                    self._commit([job])
                else:
                    job.error = self._explain(error) if isinstance(error, sqlite3.Error) else error
                    if isinstance(job.error, StoreError):
                        self.last_failure = job.error.message
                    if job.chain:
                        job.chain.error = job.error

    def _explain(self, error: sqlite3.Error) -> StoreError:
        if type(error) is sqlite3.DatabaseError:
            advice = (
                "Restore a backup, move it away with its -wal file, or set PLANLANG_HOME to another folder"
            )
            return StoreError(self._path, f"is damaged ({error}). {advice}")
        return StoreError(self._path, f"can't be used ({error}). Check the disk's free space and permissions")


def _add_amounts(first: str, second: str) -> str:
    return amount_text(Decimal(first) + Decimal(second))


def _announce(group: list[_Job]) -> None:
    for job in group:
        if job.future.cancelled():
            continue
        if job.error:
            job.future.set_exception(job.error)
        else:
            job.future.set_result(job.result)
