"""Finding bugs in a folder of source code."""

from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from planlang_client.readers.text import path_name
from planlang_client.sdk import Order


def builtin_plan() -> str:
    return _packaged("audit.plan")


def audit_order(order: Order, folder: Path) -> Order:
    """`order` as an audit of `folder`. Unless it has a plan, the lead writes one."""
    return replace(
        order,
        job=_packaged("audit.txt"),
        project=path_name(folder.resolve()),
        fallback_plan="" if order.plan else builtin_plan(),
    )


def _packaged(name: str) -> str:
    return files("planlang_client.jobs").joinpath(name).read_text(encoding="utf-8")
