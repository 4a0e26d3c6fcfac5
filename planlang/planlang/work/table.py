"""A table of rows under a header."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal


@dataclass(frozen=True, eq=False)
class Table:
    kind: ClassVar[Literal["table"]] = "table"

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    """Each row has one JSON value for each column."""
