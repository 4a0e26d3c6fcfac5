"""How fast one endpoint is called: its configured limits, and what its refusals have shown.

Times are seconds on a monotonic clock, and always passed in.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from planlang_kernel.config.values import EndpointConfig
from planlang_kernel.endpoints.retries import back_off

_MINUTE = 60
# Timers fire late. Requests may make up for this much, or a high rate would never be reached.
_CATCH_UP_SECONDS = 0.02
_SLOWEST_GROWTH = 0.1


@dataclass(slots=True)
class Ticket:
    """One attempt, as the limits count it."""

    sent: float
    tokens: int
    round: int
    # It is in the sum of the last minute's tokens.
    counted: bool = False


class Pace:
    def __init__(self, config: EndpointConfig) -> None:
        self.answers = 0
        # Up to `_safe` the window doubles with each wave of answers. Above, it creeps.
        self._window = self._safe = float(config.concurrency)
        self._concurrency = config.concurrency
        self._not_before = self._next_request = float("-inf")
        # A round ends at a refusal. More refusals of what was sent by then are the same news.
        self._round = self._rounds_unanswered = 0
        self._recent: deque[Ticket] = deque()
        self._recent_tokens = 0
        self.limit([config])

    def limit(self, configs: Sequence[EndpointConfig]) -> None:
        """From now on, the strictest of their limits hold."""
        earlier, self._concurrency = self._concurrency, min(config.concurrency for config in configs)
        # A window that refusals have narrowed grows only with answers.
        self._window, self._safe = (
            self._concurrency if size >= earlier else min(size, self._concurrency)
            for size in (self._window, self._safe)
        )
        self._requests_per_minute = _least(config.requests_per_minute for config in configs)
        self._tokens_per_minute = _least(config.tokens_per_minute for config in configs)
        self._retry_seconds = max(config.retry_seconds for config in configs)

    @property
    def slots(self) -> int:
        """How many calls may be under way."""
        return int(self._window)

    def wait(self, tokens: int, now: float) -> float:
        """Seconds until a call of this size may be sent, or at least until it is worth asking again."""
        while self._recent and self._recent[0].sent <= now - _MINUTE:
            old = self._recent.popleft()
            self._recent_tokens -= old.tokens
            old.counted = False
        due = max(self._not_before, self._next_request)
        limit = self._tokens_per_minute
        # A call above the whole limit goes when it has the minute to itself.
        if limit and self._recent_tokens and self._recent_tokens + tokens > limit:
            due = max(due, self._recent[0].sent + _MINUTE)
        return max(due - now, 0)

    def send(self, tokens: int, now: float) -> Ticket:
        ticket = Ticket(now, tokens, self._round)
        if rate := self._requests_per_minute:
            # Evenly, since providers enforce a minute's limit over a few seconds.
            on_time = now - self._next_request <= _CATCH_UP_SECONDS
            self._next_request = (self._next_request if on_time else now) + _MINUTE / rate
        if self._tokens_per_minute:
            ticket.counted = True
            self._recent.append(ticket)
            self._recent_tokens += tokens
        return ticket

    def correct(self, ticket: Ticket, tokens: int) -> None:
        """What the attempt really took."""
        if ticket.counted:
            self._recent_tokens += tokens - ticket.tokens
        ticket.tokens = tokens

    def answered(self) -> None:
        self.answers += 1
        self._rounds_unanswered = 0
        growth = 1 if self._window < self._safe else max(1 / self._window, _SLOWEST_GROWTH)
        self._window = min(self._window + growth, self._concurrency)

    def throttled(self, ticket: Ticket, under_way: int, retry_after: float | None, now: float) -> None:
        if ticket.round == self._round:
            self._round += 1
            self._rounds_unanswered += 1
            # The refusal of a lone call says nothing about how many may go at once.
            if under_way > 1:
                self._window = max(min(self._window, under_way) / 2, 1)
            if self._rounds_unanswered == 1:
                self._safe = self._window
        elif retry_after is None:
            return
        seconds = back_off(self._retry_seconds, self._rounds_unanswered, retry_after)
        self._not_before = max(self._not_before, now + seconds)

    def start_over(self) -> None:
        """One call at a time, until answers show that more are safe."""
        self._window = 1


def _least(limits: Iterable[int | None]) -> int | None:
    return min(filter(None, limits), default=None)
