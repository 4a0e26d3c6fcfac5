"""One attempt at one endpoint: from a question to a completion or a fault."""

import asyncio
import importlib
from collections import deque
from typing import TYPE_CHECKING

from planlang_kernel.config.values import EndpointConfig
from planlang_kernel.endpoints.outcomes import Completion, Fault, Trouble
from planlang_kernel.endpoints.protocols import WireProtocol
from planlang_kernel.endpoints.protocols.chat import ChatCompletions
from planlang_proto.v1.kernel_pb2 import Question
from planlang_proto.v1.settings_pb2 import Model

if TYPE_CHECKING:
    from planlang_kernel.endpoints.connection import Connections


def load_http() -> None:
    """Starts importing the HTTP libraries, so that the first attempt need not wait for that."""
    name = "planlang_kernel.endpoints.connection"
    asyncio.get_running_loop().run_in_executor(None, importlib.import_module, name)


class EndpointClient:
    """Its caller limits how many attempts are under way."""

    def __init__(self, config: EndpointConfig, unit: str) -> None:
        self.config = config
        self._protocol: WireProtocol = ChatCompletions(config, unit)
        self._connections: Connections | None = None
        # Hashes of a model and a schema that it would not enforce. The prompt states the schema anyway.
        self._refused_formats: deque[int] = deque(maxlen=256)

    async def attempt(self, model: Model, question: Question) -> Completion | Fault:
        form = hash((model.name, question.schema_json))
        request = self._protocol.encode(model, question, with_format=form not in self._refused_formats)
        reply = await self._connected().post(request)
        outcome = reply if isinstance(reply, Fault) else self._protocol.decode(question, reply)
        if isinstance(outcome, Fault) and outcome.blames_format and request.has_format:
            self._refused_formats.append(form)
            return Fault(Trouble.TRANSIENT, outcome.message)
        return outcome

    async def close(self) -> None:
        if self._connections:
            await self._connections.close()

    def _connected(self) -> "Connections":
        if self._connections is None:
            # The HTTP libraries are slow to import, and a kernel that only replays or looks needs none.
            from planlang_kernel.endpoints.connection import Connections

            self._connections = Connections(self.config)
        return self._connections
