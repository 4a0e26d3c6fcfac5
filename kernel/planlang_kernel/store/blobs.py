"""Texts stored by content, each once: the files of works, and the long parts of prompts."""

import hashlib
import zlib
from sqlite3 import Connection

# A text that fits a page of the store is not worth the time.
_COMPRESSED_FROM_BYTES = 4000


def put(db: Connection, text: str) -> str:
    data = text.encode()
    name = hashlib.sha256(data).hexdigest()
    if len(text) < _COMPRESSED_FROM_BYTES:
        db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (name, text))
    elif not db.execute("SELECT 1 FROM blobs WHERE hash = ?", (name,)).fetchall():
        db.execute("INSERT INTO blobs VALUES (?, ?)", (name, zlib.compress(data, 1)))
    return name


def get(db: Connection, name: str) -> str:
    [(content,)] = db.execute("SELECT content FROM blobs WHERE hash = ?", (name,))
    return content if isinstance(content, str) else zlib.decompress(content).decode()
