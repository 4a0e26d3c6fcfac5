"""Whether a failed attempt is worth another, and when."""

import random

from planlang_kernel.endpoints.outcomes import Fault, Trouble

_LONGEST_WAIT_SECONDS = 120


def retry_delay(fault: Fault, attempts: int) -> float | None:
    """Seconds until the next attempt, after this many have failed. None to give up."""
    if fault.trouble is Trouble.UNREACHABLE:
        allowed, first_delay = 3, 0.4
    elif fault.trouble is not Trouble.TRANSIENT:
        return None
    elif fault.billable:
        allowed, first_delay = 2, 0.5  # Each of these may be paid for.
    else:
        allowed, first_delay = 4 if fault.retry_after is None else 8, 0.5
    if attempts >= allowed:
        return None
    if fault.retry_after is None:
        return first_delay * 2.0 ** (attempts - 1) * random.uniform(0.5, 1)
    return fault.retry_after * random.uniform(1, 1.25) if fault.retry_after <= _LONGEST_WAIT_SECONDS else None
