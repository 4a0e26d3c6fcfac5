"""Members and what they may borrow."""

from dataclasses import dataclass
from datetime import date

ADULT_AGE = 18
DEBT_LIMIT = 1000


@dataclass
class Member:
    id: int
    name: str
    born: date
    debt: int = 0


def age(member, today):
    """In completed years."""
    before_birthday = (today.month, today.day) < (member.born.month, member.born.day)
    return today.year - member.born.year - before_birthday


def loan_limit(member, today):
    """Adults may have ten books at a time, and children five."""
    return 10 if age(member, today) >= ADULT_AGE else 5


def may_borrow(member, books_out, today):
    """Nobody may borrow past their limit, or while owing more than ten dollars."""
    return books_out < loan_limit(member, today) and member.debt <= DEBT_LIMIT
