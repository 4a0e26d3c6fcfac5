"""Finding bugs in a folder of source code."""

from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from planlang_client._connection.types import Order
from planlang_client.files.text import path_name
from planlang_client.jobs.saved import saved_plan


def audit_order(order: Order, folder: Path) -> Order:
    """`order` as an audit of `folder`. Unless it has a plan, the lead writes one."""
    return replace(
        order,
        job=files(__package__).joinpath("audit.txt").read_text(encoding="utf-8"),
        project=path_name(folder.resolve()),
        fallback_plan="" if order.plan else saved_plan("audit"),
    )
