"""What interpreters remember of each model's workers. Nothing here reads an observation's JSON."""

import time
from sqlite3 import Connection

from planlang_kernel.store.runs import OwnerToken
from planlang_proto.v1.kernel_pb2 import LoadObservationsRequest, Observation

_ADD = """
    INSERT OR IGNORE INTO observations (endpoint, model, kind, answer, json, created)
    SELECT ?1, ?2, ?3, nullif(?4, 0), ?5, ?6
    WHERE ?4 = 0 OR EXISTS (SELECT 1 FROM answers WHERE id = ?4 AND NOT imported)
"""
_NEWEST = """
    SELECT kind, json FROM observations WHERE endpoint = ? AND model = ? AND kind = ?
    ORDER BY position DESC LIMIT ?
"""


def add(db: Connection, owner: OwnerToken | None, seen: Observation) -> None:
    db.execute(_ADD, (seen.endpoint_identity, seen.model, seen.kind, seen.answer_id, seen.json, time.time()))


def newest(db: Connection, wanted: LoadObservationsRequest) -> list[Observation]:
    return [
        Observation(**dict(row))
        for kind in wanted.kinds
        for row in db.execute(_NEWEST, (wanted.endpoint_identity, wanted.model, kind, max(wanted.most, 0)))
    ]
