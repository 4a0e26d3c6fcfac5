"""Figures for the yearly report."""

from collections import Counter


def most_borrowed(loans, count=10):
    """Pairs of ISBN and number of loans, most borrowed first."""
    return Counter(loan.isbn for loan in loans).most_common(count)


def median(values):
    """The middle value, or the mean of the two middle ones. None if there are no values."""
    if not values:
        return None
    ordered = sorted(values)
    middle = len(ordered) // 2
    if len(ordered) % 2:
        return values[middle]
    return (ordered[middle - 1] + ordered[middle]) / 2


def busiest_month(days):
    """The (year, month) in which most of the days fall, the earliest if several tie. None for no days."""
    counts = Counter((day.year, day.month) for day in days)
    return min(counts, key=lambda month: (-counts[month], month), default=None)
