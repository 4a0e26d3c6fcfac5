"""Any job in plain words, for which the lead writes the plan."""

from importlib.resources import files
from pathlib import Path
from string import Template

from planlang_client._connection.types import Order
from planlang_client.files.text import path_name


def do_order(job: str, work: Path | None) -> Order:
    advised = Template(files(__package__).joinpath("do.txt").read_text(encoding="utf-8"))
    return Order(job=advised.substitute(job=job), project=path_name(work.resolve()) if work else "")
