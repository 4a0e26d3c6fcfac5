"""The configuration as the protocol states it: every model priced, every default filled in, no keys."""

import json
from dataclasses import asdict, replace
from decimal import Decimal

from planlang_kernel.config import catalogue
from planlang_kernel.config.values import Config, ConfigError, ModelConfig, Prices, merged
from planlang_proto.amounts import amount_text
from planlang_proto.v1.settings_pb2 import Limits, Model, Policy, Settings, WorkerRole

_OUTPUT_TOKENS = 8000


def make_settings(config: Config) -> Settings:
    models = {alias: _completed(model, config.unit) for alias, model in config.models.items()}
    unit = config.unit or ("USD" if all(model.prices for model in models.values()) else "calls")
    counting = unit == "calls"
    amount = config.auto_approve_amount
    settings = Settings(
        unit=unit,
        default_budget="1000" if counting else "5",
        policy=Policy(
            auto_approve_amount=amount_text(Decimal(200 if counting else 1) if amount is None else amount),
            auto_approve_share=amount_text(config.auto_approve_share),
        ),
        limits=Limits(
            max_agents=config.max_agents,
            max_spend="" if config.max_spend is None else amount_text(config.max_spend),
            max_plan_lines=config.max_plan_lines,
            max_plan_characters=config.max_plan_characters,
            plan_memory_mb=config.plan_memory_mb,
            plan_cpu_seconds=config.plan_cpu_seconds,
            max_upload_mb=config.max_upload_mb,
            max_open_runs=config.max_open_runs,
            max_steps=config.max_steps,
            exec_seconds=config.exec_seconds,
        ),
        roles={name: WorkerRole(**asdict(role)) for name, role in config.roles.items()},
    )
    # The worker first: other aliases often just stand for it, and it is the one to put right.
    for alias in sorted(models, key=lambda alias: alias != "worker"):
        model = models[alias]
        prices = Prices(per_call=Decimal(1)) if counting else model.prices
        if prices is None:
            raise ConfigError(
                f"{config.path}: models.{alias} ({model.name}) has no known price in {unit}: set "
                "price_per_call, or price_per_million_input and price_per_million_output"
            )
        settings.models[alias].CopyFrom(_describe(model, prices))
    return settings


def _completed(model: ModelConfig, unit: str | None) -> ModelConfig:
    if model.prices:
        return model
    prices, context = catalogue.look_up(model)
    tier = merged(model.endpoint.body, json.loads(model.params_json)).get("service_tier", "default")
    # The list has the standard tier's prices, in dollars.
    applies = (unit or "USD").upper() == "USD" and tier in ("default", "flex")
    return replace(model, prices=prices if applies else None, context_tokens=model.context_tokens or context)


def _describe(model: ModelConfig, prices: Prices) -> Model:
    context = model.context_tokens or 0
    output = min(_OUTPUT_TOKENS, max(context // 4, 1)) if context else _OUTPUT_TOKENS
    return Model(
        name=model.name,
        endpoint_identity=model.endpoint.identity,
        price_per_call=amount_text(prices.per_call),
        price_per_million_input=amount_text(prices.per_million_input),
        price_per_million_output=amount_text(prices.per_million_output),
        context_tokens=context,
        max_output_tokens=model.max_output_tokens or output,
        params_json=model.params_json,
    )
