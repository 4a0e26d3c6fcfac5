"""What a reference in a value points to."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from planlang.analysis.values.spans import INF


class HeapCell:
    """An object of the plan. With `many` it stands for any number of them, so no write to it is certain."""

    __slots__ = ("born", "content", "epoch", "json_limit", "many", "owner", "resizes", "site", "version")

    def __init__(self, content: Any, site: Hashable = None, many: bool = False, born: int = 0) -> None:
        self.content, self.site, self.many = content, site, many
        self.born = born
        """0 for a cell that exists on every path."""
        self.epoch = -1
        self.version = 0
        """How often the plan has changed it, on any path."""
        self.resizes = 0
        """How many of those changes may have altered its length."""
        self.json_limit = INF
        """A bound on its size as JSON, for a part of a model's answer."""
        self.owner: HeapCell | None = None
