"""What a stay costs, in cents."""

FREE_MINUTES = 15
HOURLY = 250


def hours_charged(minutes: int) -> int:
    """Every hour that has begun is charged, unless the whole stay is within the free minutes."""
    if minutes <= FREE_MINUTES:
        return 0
    return (minutes + 59) // 60


def price(minutes: int) -> int:
    return hours_charged(minutes) * HOURLY
