"""The smallest job that shows whether a model can do planlang's work. It is an ordinary run."""

import secrets

from planlang_client._connection.types import Order

_PLAN = """\
SUM = {"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"]}
result = agent("What is 17 + 25?", schema=SUM, model=args["alias"])
"""
EXPECTED = {"sum": 42}


def probe_order(alias: str) -> Order:
    # A replicate of its own, so that the endpoint answers and not the ledger.
    return Order(
        plan=_PLAN, job=f"doctor: {alias}", args={"alias": alias}, replicate=secrets.randbits(30) + 2**30
    )
