"""Fines for late books."""

from lendkit.opening import open_days_between

CENTS_PER_DAY = 25
GRACE_DAYS = 2


def fine(due, returned, book_price, holidays=()):
    """Each open day late costs 25 cents. The first two are free, and the book's price is the most."""
    days_late = open_days_between(due, returned, holidays)
    return min(max(days_late - GRACE_DAYS, 0) * CENTS_PER_DAY, book_price)


def waive(amount, percent):
    """What is left to pay after waiving a percentage, rounded down in the member's favour."""
    if not 0 <= percent <= 100:
        raise ValueError("percent must be from 0 to 100")
    return amount * (100 - percent) // 100
