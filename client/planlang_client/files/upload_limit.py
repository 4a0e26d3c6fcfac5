"""The services' limit on one upload, applied before there is anything to send."""

from collections.abc import Callable
from functools import cached_property

from planlang_client.errors import InputError
from planlang_proto.limits import UPLOAD_MB


class UploadLimit:
    """`ask` gives `limits.max_upload_mb`. It may cost a connection, so small inputs do without."""

    def __init__(self, ask: Callable[[], int]) -> None:
        self._ask = ask

    @cached_property
    def megabytes(self) -> int:
        return self._ask()

    def allows(self, size: int) -> bool:
        return size <= UPLOAD_MB or size <= self.megabytes * UPLOAD_MB

    def check(self, size: int, what: str, advice: str) -> None:
        """`size` is the least that it will take, so that nothing is refused that the services would store."""
        if not self.allows(size):
            raise InputError(
                "TOO_LARGE",
                f"{what} is larger than limits.max_upload_mb, {self.megabytes:,} MB; nothing was stored. "
                f"{advice}, or raise that limit in the configuration",
            )
