"""One attempt at one endpoint: from a question to a completion or a fault."""

import json
from collections import deque
from typing import TYPE_CHECKING

from planlang_kernel.config.values import EndpointConfig
from planlang_kernel.endpoints.outcomes import Completion, Fault, Trouble
from planlang_kernel.endpoints.reply import read_reply
from planlang_kernel.endpoints.request import request_body
from planlang_proto.v1.kernel_pb2 import Question
from planlang_proto.v1.settings_pb2 import Model

if TYPE_CHECKING:
    from planlang_kernel.endpoints.connection import Connections


class EndpointClient:
    """Its caller limits how many attempts are under way."""

    def __init__(self, config: EndpointConfig, unit: str) -> None:
        self.config, self._unit = config, unit
        self._connections: Connections | None = None
        # Hashes of a model and a schema that it would not enforce. The prompt states the schema anyway.
        self._refused_formats: deque[int] = deque(maxlen=256)

    async def attempt(self, model: Model, question: Question) -> Completion | Fault:
        body = request_body(self.config, model, question, self._unit)
        form = hash((model.name, question.schema_json))
        if form in self._refused_formats:
            body.pop("response_format", None)
        reply = await self._connected().post(json.dumps(body).encode())
        outcome = reply if isinstance(reply, Fault) else read_reply(self.config, question, *reply)
        if isinstance(outcome, Fault) and outcome.blames_format and "response_format" in body:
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
