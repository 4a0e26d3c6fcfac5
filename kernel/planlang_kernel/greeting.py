"""How a client brings its configuration to the kernel. Clients import this, so it stays light.

The client connects to the kernel's socket for clients, and sends one line. The kernel starts serving that
configuration at an address of its own, and answers with one line. The address serves nothing else, so an
interpreter that is given it can use no other client's keys, and never sees these. The kernel drops the
configuration when the connection closes: when the client and its interpreter have both ended, however.
"""

import json
from dataclasses import asdict, dataclass, field


@dataclass(frozen=True)
class Greeting:
    # Where the kernel is to serve this client.
    address: str = ""
    # The configuration's file, with its text as the client read it. A later edit changes nothing.
    path: str = ""
    text: str = field(default="", repr=False)
    environ: dict[str, str] = field(default_factory=dict, repr=False)
    # The path of a recording that takes the place of all those.
    recording: str = ""
    # The client only looks, so if its models can't be priced it does without them.
    any_config: bool = False

    def encode(self) -> bytes:
        return json.dumps(asdict(self)).encode() + b"\n"

    @classmethod
    def decode(cls, line: bytes) -> "Greeting":
        return cls(**json.loads(line))


def encode_answer(refusal: str) -> bytes:
    """`refusal` is empty if the kernel is serving the client."""
    return json.dumps(refusal).encode() + b"\n"


def decode_answer(line: bytes) -> str:
    return str(json.loads(line))
