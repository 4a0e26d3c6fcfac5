"""What the checker has to say about a plan. Diagnostics are data: whoever shows them renders them."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Diagnostic:
    severity: Severity
    code: str
    """Stable, in kebab-case. docs/reference/diagnostics.md lists them all."""
    line: int
    """From 1."""
    column: int
    """From 1, in characters."""
    message: str
    help: str
    """What to write instead."""
