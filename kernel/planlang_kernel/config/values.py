"""A checked configuration, as plain values."""

import hashlib
import ipaddress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit


class ConfigError(Exception):
    """The configuration can't be used. The message names the file and the key."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class EndpointConfig:
    name: str
    base_url: str
    # Kept apart from the URL, which is shown and stored, since a query may hold a secret.
    query: str = field(repr=False)
    identity: str
    # The variable that holds the key, or would. None if the operator has yet to name one.
    key_variable: str | None
    key_required: bool
    key: str = field(repr=False)
    concurrency: int
    deadline_seconds: float
    json_mode: str
    # None leaves the choice to what is known of the provider.
    max_tokens_field: str | None

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""


@dataclass(frozen=True)
class Prices:
    per_call: Decimal = Decimal(0)
    per_million_input: Decimal = Decimal(0)
    per_million_output: Decimal = Decimal(0)


@dataclass(frozen=True)
class ModelConfig:
    name: str
    endpoint: EndpointConfig
    prices: Prices | None
    context_tokens: int | None
    max_output_tokens: int | None
    params_json: str


@dataclass(frozen=True)
class Config:
    """What the operator wrote. Defaults that depend on prices are filled in by `settings`."""

    path: Path | None
    unit: str | None
    models: dict[str, ModelConfig]
    # What to set, if there are no models.
    missing: str
    auto_approve_amount: Decimal | None
    auto_approve_share: Decimal
    max_agents: int
    max_spend: Decimal | None
    max_plan_lines: int
    max_plan_characters: int
    plan_memory_mb: int
    plan_cpu_seconds: int
    max_upload_mb: int
    max_open_runs: int

    @property
    def roles(self) -> tuple[str, ...]:
        return tuple(self.models)

    def fingerprint(self) -> str:
        """Equal for configurations that behave alike, keys included."""
        secrets = [(model.endpoint.key, model.endpoint.query) for model in self.models.values()]
        return hashlib.sha256(repr((replace(self, path=None), secrets)).encode()).hexdigest()
