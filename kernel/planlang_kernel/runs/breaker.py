"""Telling an endpoint that fails every call from one that fails a few."""

from weakref import WeakKeyDictionary

from planlang_kernel.runs.session import RunSession

# Calls that fail slowly, at their deadline or after many refusals, would take hours to reach the count.
_PATIENCE_SECONDS = 300
_FEWEST_FAILURES = 3


class Breaker:
    """Counts for each run apart, so one run's bad calls never stop another. A resume starts afresh."""

    def __init__(self) -> None:
        # How many calls have failed since the last answer, and when the first did.
        self._streaks: WeakKeyDictionary[RunSession, tuple[int, float]] = WeakKeyDictionary()

    def answered(self, session: RunSession) -> None:
        self._streaks.pop(session, None)

    def failed(self, session: RunSession, most: int, now: float) -> int | None:
        """The number of failures in a row, if that is too many."""
        count, since = self._streaks.get(session, (0, now))
        count += 1
        self._streaks[session] = (count, since)
        slowly = count >= _FEWEST_FAILURES and now - since >= _PATIENCE_SECONDS
        # Above and not at, so that each resume gets past some calls, even if all that are left fail.
        return count if count > most or slowly else None
