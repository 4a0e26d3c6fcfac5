"""Whether a failed attempt is worth another, and when."""

import random
from dataclasses import dataclass

from planlang_kernel.endpoints.outcomes import Fault, Trouble

_ATTEMPTS = {Trouble.UNREACHABLE: 3, Trouble.TRANSIENT: 4}
_BILLABLE_ATTEMPTS = 2
# By default ten refusals take over a minute, which is how long most rate limits remember.
_REFUSALS_IN_A_ROW = 10
_REFUSALS = 30
_LONGEST_BACK_OFF = 60


def back_off(first_seconds: float, failures: int, retry_after: float | None) -> float:
    """Seconds to wait after this many failures in a row. Never less than the endpoint asked for."""
    if retry_after is not None:
        return retry_after * random.uniform(1, 1.25)
    return first_seconds * min(2.0 ** min(failures - 1, 10), _LONGEST_BACK_OFF) * random.uniform(0.5, 1)


@dataclass(slots=True)
class Attempts:
    """One call's failed attempts. Being throttled is counted apart, so it uses up none of the others."""

    failures: int = 0
    billable: int = 0
    refusals: int = 0
    _refusals_in_a_row: int = 0
    _answers_seen: int = 0

    @property
    def total(self) -> int:
        return self.failures + self.refusals

    def worth_another(self, fault: Fault, answers: int) -> bool:
        """Counts the fault. `answers` is how many the endpoint has given, to anyone."""
        if fault.trouble is Trouble.THROTTLED:
            # While others get answers, this call's turn will come.
            self._refusals_in_a_row = 1 + self._refusals_in_a_row * (answers == self._answers_seen)
            self._answers_seen = answers
            self.refusals += 1
            return self._refusals_in_a_row < _REFUSALS_IN_A_ROW and self.refusals < _REFUSALS
        self.failures += 1
        self.billable += fault.billable
        if fault.trouble is Trouble.UNREACHABLE and fault.retry_after:
            return False
        return self.failures < _ATTEMPTS.get(fault.trouble, 1) and self.billable < _BILLABLE_ATTEMPTS
