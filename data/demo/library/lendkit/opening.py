"""Which days the library is open."""

from datetime import timedelta

SUNDAY = 6


def is_open(day, holidays=()):
    """The library is closed on Sundays and holidays."""
    return day.weekday() != SUNDAY and day not in holidays


def next_open_day(day, holidays=()):
    """The day itself if the library is open then, or else the next day that it is."""
    while not is_open(day, holidays):
        day += timedelta(days=1)
    return day


def open_days_between(start, end, holidays=()):
    """How many open days there are after `start`, up to and including `end`."""
    days = (start + timedelta(days=offset) for offset in range(1, (end - start).days + 1))
    return sum(is_open(day, holidays) for day in days)
