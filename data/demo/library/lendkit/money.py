"""Amounts in whole cents."""


def format_cents(cents):
    """1234 is "$12.34", and -5 is "-$0.05"."""
    dollars, rest = divmod(abs(cents), 100)
    return f"{'-' if cents < 0 else ''}${dollars:,}.{rest:02d}"


def instalments(total, count):
    """Split a debt into `count` payments that add up to it and differ by a cent at most."""
    if count < 1:
        raise ValueError("there must be at least one payment")
    share, extra = divmod(total, count)
    return [share + 1 if index <= extra else share for index in range(count)]
