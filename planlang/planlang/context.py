"""What is known about the run that a plan is checked for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from decimal import Decimal

    from planlang.prices import Rates
    from planlang.roles import Role
    from planlang.work import Work


@dataclass(frozen=True)
class CheckContext:
    work: Work | None = None
    work_known: bool = False
    """Tells the two meanings of `work=None` apart: a run without work, or nobody said what the work is."""
    aliases: tuple[str, ...] | None = None
    """The configured model aliases, if known."""
    roles: Mapping[str, Role] | None = None
    """What `role=` can name, if known."""
    args: Mapping[str, object] | None = None
    """The run's parameters, if known."""
    rates: Mapping[str, Rates] | None = None
    """By alias. Without them, every call costs 1."""
    budget: Decimal | None = None
    max_lines: int = 300
    max_characters: int = 24_000
