"""Wire protocols, one to a file: how a question is put to an endpoint, and how its reply is read.

A protocol only translates. Sending, waiting and trying again are the same for all.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from planlang_kernel.endpoints.outcomes import Completion, Fault
from planlang_proto.v1.kernel_pb2 import Question
from planlang_proto.v1.settings_pb2 import Model


class HttpRequest(NamedTuple):
    """A POST of JSON."""

    # It follows the endpoint's base URL.
    path: str
    # The key is among them.
    headers: Mapping[str, str]
    body: dict[str, Any]
    # It asks the endpoint to hold the model to a form of answer.
    has_format: bool


class HttpReply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    data: bytes


class WireProtocol(Protocol):
    """An instance serves one endpoint."""

    def encode(self, model: Model, question: Question, *, with_format: bool = True) -> HttpRequest:
        """Without `with_format`, only the prompt states the answer's schema."""

    def decode(self, question: Question, reply: HttpReply) -> Completion | Fault:
        """It never raises, whatever the reply holds, and no text that it returns has a key in it."""
