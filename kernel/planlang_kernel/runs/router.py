"""Which queue a call joins. Configurations that name one address share its queue, each with its own key."""

from collections import Counter
from collections.abc import Callable, Collection

from planlang_kernel.endpoints.client import EndpointClient
from planlang_kernel.runs.queues import EndpointQueue
from planlang_kernel.setup import Setup
from planlang_proto.secrets import guard


class Router:
    def __init__(self, on_room: Callable[[], None]) -> None:
        self._on_room = on_room
        # By base URL, and then by count: one configuration may keep several endpoints there apart.
        self.queues: dict[tuple[str, int], EndpointQueue] = {}
        self._by_alias: dict[Setup, dict[str, EndpointQueue]] = {}

    def add(self, setup: Setup) -> None:
        named = {}
        seen: Counter[str] = Counter()
        for endpoint in setup.distinct_endpoints:
            guard(endpoint.secrets)
            place = endpoint.base_url, seen[endpoint.base_url]
            seen[endpoint.base_url] += 1
            if place not in self.queues:
                self.queues[place] = EndpointQueue(endpoint, self._on_room)
            named[endpoint.name] = self.queues[place]
            self.queues[place].clients[setup] = EndpointClient(endpoint, setup.settings.unit)
        self._by_alias[setup] = {alias: named[endpoint.name] for alias, endpoint in setup.endpoints.items()}

    async def remove(self, setup: Setup) -> None:
        """None of its calls may be waiting or under way."""
        del self._by_alias[setup]
        clients = [queue.clients.pop(setup) for queue in self.queues.values() if setup in queue.clients]
        for place, queue in list(self.queues.items()):
            if not queue.clients:
                self.queues.pop(place).close()
        for client in clients:
            await client.close()

    def queue_of(self, setup: Setup, alias: str) -> EndpointQueue | None:
        """None for an alias that is answered from the ledger alone."""
        return self._by_alias[setup].get(alias)

    def pace_for(self, busy: Collection[Setup]) -> None:
        """Holds each endpoint to the strictest limits among these. An idle client slows nobody."""
        for queue in self.queues.values():
            if configs := [client.config for setup, client in queue.clients.items() if setup in busy]:
                queue.pace.limit(configs)
        self._on_room()
