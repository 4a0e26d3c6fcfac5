"""Texts stored by content, each once: the files of works, and the long parts of prompts."""

import hashlib
from sqlite3 import Connection


def name_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def put(db: Connection, text: str) -> str:
    name = name_of(text)
    db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (name, text))
    return name


def get(db: Connection, name: str) -> str:
    text: str = db.execute("SELECT text FROM blobs WHERE hash = ?", (name,)).fetchall()[0][0]
    return text
