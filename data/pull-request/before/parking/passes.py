"""Permits, which let a car park without paying."""

from dataclasses import dataclass
from datetime import date


@dataclass
class Permit:
    plate: str
    first_day: date
    last_day: date


def plain_plate(plate: str) -> str:
    """Without spaces and hyphens, in upper case."""
    return plate.replace(" ", "").replace("-", "").upper()


def covers(permit: Permit, plate: str, day: date) -> bool:
    """A permit holds on its first and last day too."""
    return plain_plate(permit.plate) == plain_plate(plate) and permit.first_day <= day <= permit.last_day
