"""What came of labelling a table."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from planlang_client.jobs.classify.groups import Agreement
from planlang_client.running.job import JobResult


@dataclass(frozen=True, kw_only=True, repr=False)
class Classification(JobResult):
    rows: list[dict[str, Any]]
    """The table's rows, or those of the sample, in order: their own columns, then the added ones."""
    added_columns: list[str]
    """`label`, any more that the plan gave, and `status`. A name that the table has gets a number."""
    labels: dict[str, str]
    """Those on offer, with their descriptions."""
    groups: dict[str, int]
    """How many rows got each label, the most first."""
    warnings: list[str]
    agreement: Agreement | None
    """With the gold labels, if a column has them."""
    rows_in_table: int
    labels_file: Path | None
    """Where discovered labels were saved."""

    @property
    def statuses(self) -> Counter[str]:
        """How many rows are `ok`, `empty`, `failed` and `unread`."""
        return Counter(row[self.added_columns[-1]] for row in self.rows)
