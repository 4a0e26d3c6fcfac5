"""A store that can't be used stops a command before any call, and is left as it is."""

import resource
import sqlite3
from contextlib import closing

import pytest

from planlang_kernel.store import schema
from tests.support.cli import write_files

PAGE = 4096


@pytest.fixture
def store(tmp_path):
    path = tmp_path / "home/store.sqlite"
    path.parent.mkdir()
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        schema.migrate(db, 0)
    return path


@pytest.mark.parametrize(
    "damage",
    [
        lambda sound: sound[: len(sound) // 2],
        lambda sound: sound[: 5 * PAGE] + b"\xff" * PAGE + sound[6 * PAGE :],
    ],
    ids=["cut short", "a page overwritten"],
)
def test_damage_is_found_without_a_write(store, damage):
    assert schema.read_version(store) > 0
    store.write_bytes(damaged := damage(store.read_bytes()))
    with pytest.raises(sqlite3.DatabaseError):
        schema.read_version(store)
    assert store.read_bytes() == damaged


def test_a_migration_that_fails_halfway_changes_nothing(store, tmp_path, monkeypatch):
    version, sound = schema.read_version(store), store.read_bytes()
    write_files(tmp_path, {"good.sql": "CREATE TABLE added (x);", "bad.sql": "DROP TABLE absent;"})
    monkeypatch.setattr(
        schema, "_MIGRATIONS", [*schema._MIGRATIONS, tmp_path / "good.sql", tmp_path / "bad.sql"]
    )
    with (
        closing(sqlite3.connect(store, isolation_level=None)) as db,
        pytest.raises(sqlite3.Error, match="absent"),
    ):
        schema.migrate(db, version)
    assert (schema.read_version(store), store.read_bytes()) == (version, sound)


def test_an_emptied_store_stops_the_command_and_keeps_its_log(store, cli, endpoint):
    write_files(
        store.parent, {"store.sqlite": "", "store.sqlite-wal": "the newest answers", "p.plan": "result = 1"}
    )
    stopped = cli("run", "home/p.plan", "--yes")
    assert (stopped.code, "is damaged" in stopped.err, endpoint.requests) == (2, True, [])
    assert store.with_name("store.sqlite-wal").read_text() == "the newest answers"


@pytest.mark.parametrize(
    "room", [0, pytest.param(20, marks=pytest.mark.slow)], ids=["none", "too little to register"]
)
def test_a_disk_that_is_full_at_the_start_is_named(cli, sockets, room):
    command = cli.start("runs", limit=(resource.RLIMIT_FSIZE, room))
    stopped = cli.finish(command)
    assert (stopped.code, list(sockets.iterdir())) == (2, [])
    assert "Free some disk space" in stopped.err and "PLANLANG_HOME" not in stopped.err
