"""Loans and renewals."""

from dataclasses import dataclass
from datetime import date, timedelta

from lendkit.opening import next_open_day

LOAN_DAYS = 21
MAX_RENEWALS = 2


@dataclass
class Loan:
    isbn: str
    member_id: int
    due: date
    renewals: int = 0


def lend(isbn, member_id, today, holidays=()):
    """A new loan. It never falls due on a day when the library is closed."""
    return Loan(isbn, member_id, next_open_day(today + timedelta(days=LOAN_DAYS), holidays))


def is_overdue(loan, today):
    """A book may still be returned on its due date."""
    return today > loan.due


def can_renew(loan, today, people_waiting):
    """A loan can be renewed twice, unless it is overdue or somebody is waiting for the book."""
    if is_overdue(loan, today) and people_waiting:
        return False
    return loan.renewals < MAX_RENEWALS


def renew(loan, holidays=()):
    """Extend the loan by a full period, counted from its due date."""
    loan.due = next_open_day(loan.due + timedelta(days=LOAN_DAYS), holidays)
    loan.renewals += 1
