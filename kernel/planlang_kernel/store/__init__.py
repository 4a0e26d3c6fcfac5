"""All durable state, and all SQL.

The other modules here hold plain functions that take a connection first. Pass one to `Store.read` or
`Store.write`; nothing outside this folder touches a connection.
"""

from planlang_kernel.store.database import Chain, Store, StoreError

__all__ = ["Chain", "Store", "StoreError"]
