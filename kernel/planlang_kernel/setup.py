"""What a kernel serves one client with: a configuration, or a recording in its place."""

import hashlib
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from pathlib import Path

from planlang_kernel.config import Config, ConfigError, parse_config
from planlang_kernel.config.settings import make_settings
from planlang_kernel.config.values import EndpointConfig
from planlang_kernel.recordings import read_recording
from planlang_kernel.store.ledger import LedgerEntry
from planlang_proto.amounts import parse_amount
from planlang_proto.errors import ServiceError, not_now
from planlang_proto.v1.run_pb2 import Order
from planlang_proto.v1.settings_pb2 import Model, Settings


@dataclass(frozen=True, eq=False)
class Setup:
    settings: Settings
    # By alias.
    endpoints: dict[str, EndpointConfig] = field(default_factory=dict)
    # What to set, if there are no models.
    missing: str = ""
    # To be imported at the start.
    answers: list[LedgerEntry] = field(default_factory=list)
    # It is that of `planlang serve`.
    is_server: bool = False

    @classmethod
    def from_config(cls, config: Config, *, is_server: bool = False) -> "Setup":
        endpoints = {alias: model.endpoint for alias, model in config.models.items()}
        return cls(make_settings(config), endpoints, config.missing, is_server=is_server)

    @classmethod
    def without_models(cls) -> "Setup":
        return cls.from_config(parse_config(None, "", {}))

    @classmethod
    def from_recording(cls, path: Path) -> "Setup":
        try:
            recording = read_recording(path.read_bytes())
            for model in recording.settings.models.values() if recording.settings else ():
                for price in (
                    model.price_per_call,
                    model.price_per_million_input,
                    model.price_per_million_output,
                ):
                    parse_amount(price or "0", "a price")
        except OSError as error:
            raise ConfigError(f"can't read the recording {path}: {error.strerror}") from None
        except ServiceError as error:
            raise ConfigError(f"{path}: {error.message}") from None
        if recording.settings is None or not recording.settings.models:
            raise ConfigError(f"{path} has no settings to replay with: export one run, not the whole ledger")
        return cls(recording.settings, answers=recording.entries)

    @cached_property
    def models(self) -> dict[str, Model]:
        """By alias."""
        return dict(self.settings.models)

    @cached_property
    def distinct_endpoints(self) -> list[EndpointConfig]:
        """The worker's first."""
        aliases = sorted(self.endpoints, key=lambda alias: alias != "worker")
        return list({self.endpoints[alias].name: self.endpoints[alias] for alias in aliases}.values())

    @property
    def max_spend(self) -> Decimal | None:
        cap = self.settings.limits.max_spend
        return Decimal(cap) if cap else None

    def is_like(self, other: "Setup") -> bool:
        return self is other or (self.endpoints == other.endpoints and self.settings == other.settings)

    def payer(self, run_id: str) -> str:
        """Tells one set of keys from another. It is too short to give a key away, and differs by run."""
        keys = sorted({(endpoint.key, endpoint.query) for endpoint in self.distinct_endpoints})
        return hashlib.sha256(repr((run_id, keys)).encode()).hexdigest()[:8]

    def check_can_run(self, order: Order) -> None:
        if self.missing:
            raise not_now("NO_MODEL", self.missing)
        for endpoint in self.endpoints.values():
            if endpoint.key_required and not endpoint.key and not order.replay:
                raise not_now(
                    "NO_KEY",
                    f"{endpoint.key_variable} is not set: endpoints.{endpoint.name}.api_key_env names it "
                    f"as the key for {endpoint.base_url}",
                )

    def check_unchanged(self, earlier: Settings) -> None:
        """An approval covers one unit, and one set of models and prices."""
        now = self.settings
        changes = [f"the unit was {earlier.unit}"] if earlier.unit != now.unit else []
        for alias in sorted(earlier.models, key=lambda alias: (alias != "worker", alias)):
            if alias not in now.models:
                changes.append(f"there was an alias {alias}")
                continue
            for name in earlier.models[alias].DESCRIPTOR.fields_by_name:
                if (value := getattr(earlier.models[alias], name)) != getattr(now.models[alias], name):
                    changes.append(f"the {alias}'s {name} was {value}")
        changes += [
            f"there was no alias {alias}" for alias in sorted(now.models) if alias not in earlier.models
        ]
        if changes:
            raise not_now(
                "SETTINGS_CHANGED",
                f"the configuration has changed since this run began ({changes[0]}). Put it back, or start "
                "a new run: answers that the ledger holds are not paid for again",
            )
