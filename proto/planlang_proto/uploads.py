"""Taking in a work or a recording, up to the size limit."""

from collections.abc import AsyncIterable
from typing import TypeVar

from google.protobuf.message import Message

from planlang_proto.errors import exhausted
from planlang_proto.limits import UPLOAD_MB, upload_limit_mb
from planlang_proto.v1.settings_pb2 import Limits

_M = TypeVar("_M", bound=Message)
# What an empty part takes to hold, so that a stream of them ends too.
_PART_BYTES = 256


async def receive_upload(parts: AsyncIterable[_M], what: str, limits: Limits) -> list[_M]:
    """Stops reading at the first part that is too much."""
    received, size, most = [], 0, upload_limit_mb(limits.max_upload_mb)
    async for part in parts:
        size += max(part.ByteSize(), _PART_BYTES)
        if size > most * UPLOAD_MB:
            raise exhausted(
                "TOO_LARGE",
                f"the {what} is larger than limits.max_upload_mb, {most:,} MB; nothing was stored",
            )
        received.append(part)
    return received
