"""Calls that wait for an endpoint, and the choice of which goes next.

Whatever paces an endpoint belongs in `Lane.has_room`.
"""

from collections import deque
from dataclasses import dataclass, field

from planlang_kernel.endpoints.client import EndpointClient
from planlang_kernel.questions import WorstCase
from planlang_kernel.runs.session import Session
from planlang_proto.v1.kernel_pb2 import Ask
from planlang_proto.v1.settings_pb2 import Model


@dataclass(eq=False, slots=True)
class Call:
    """A question that the ledger lacks. Its session pays, and those who asked the same share the answer."""

    session: Session
    ask: Ask
    key: str
    model: Model
    worst: WorstCase
    attempts: int = 0
    sharers: list[tuple[Session, Ask]] = field(default_factory=list)


class Lane:
    """One endpoint's slots. A waiting call is an entry in its run's queue, and has no task yet."""

    def __init__(self, client: EndpointClient) -> None:
        self.client = client
        self._free = client.config.concurrency
        self._queues: dict[Session, deque[Call]] = {}

    def has_room(self) -> bool:
        return self._free > 0

    def add(self, call: Call) -> None:
        queue = self._queues.setdefault(call.session, deque())
        if call.attempts:
            queue.appendleft(call)
        else:
            queue.append(call)
        call.session.queued += 1

    def heads(self) -> list[Call]:
        """Each run's next call, starting with the run that was served longest ago."""
        return [queue[0] for queue in self._queues.values()]

    def take_slot(self, head: Call) -> None:
        queue = self._queues.pop(head.session)
        queue.popleft()
        if queue:
            self._queues[head.session] = queue
        head.session.queued -= 1
        self._free -= 1

    def free_slot(self) -> None:
        self._free += 1

    def drop(self, session: Session) -> deque[Call]:
        dropped = self._queues.pop(session, deque())
        session.queued -= len(dropped)
        return dropped
