"""Finding the configuration, and joining the file with the environment."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from planlang_kernel.config.table import Table, nearest
from planlang_kernel.config.values import Config, ConfigError, EndpointConfig, ModelConfig, Prices

_ROLES = ("lead", "worker", "judge", "fast")
_PRICE_KEYS = ("price_per_call", "price_per_million_input", "price_per_million_output")
_MODEL_KEYS = ("name", "endpoint", *_PRICE_KEYS, "context_tokens", "max_output_tokens", "params")
_ENDPOINT_KEYS = (
    "base_url",
    "api_key_env",
    "identity",
    "concurrency",
    "deadline_seconds",
    "json_mode",
    "max_tokens_field",
)
_LIMIT_KEYS = (
    "max_agents",
    "max_spend",
    "max_plan_lines",
    "max_plan_characters",
    "plan_memory_mb",
    "plan_cpu_seconds",
    "max_upload_mb",
    "max_open_runs",
)
_CAP_FIELDS = ("max_tokens", "max_completion_tokens")
# These would change what is asked, or let a call cost more than was reserved.
_RESERVED_PARAMS = ("model", "messages", "stream", "n", "best_of", "n_predict", *_CAP_FIELDS)


def find_home(environ: Mapping[str, str]) -> Path:
    """The folder that holds all state."""
    if home := environ.get("PLANLANG_HOME"):
        return Path(home).expanduser().absolute()
    return _user_folder(environ.get("XDG_DATA_HOME"), platformdirs.user_data_path("planlang"))


def load_config(path: Path | None, environ: Mapping[str, str]) -> Config:
    """Reads `path`, else PLANLANG_CONFIG, else the user's own file. Having no model is no error."""
    path = _find_file(path, environ)
    root = Table.read(path).allow_only("unit", "endpoints", "models", "policy", "limits")
    policy = root.table("policy").allow_only("auto_approve_amount", "auto_approve_share")
    limits = root.table("limits").allow_only(*_LIMIT_KEYS)
    share = policy.amount("auto_approve_share", largest=1)
    models, unset = _read_models(root.table("models"), _read_endpoints(root, environ), environ)
    missing = (
        "no model is configured: set LLM_BASE_URL and LLM_MODEL (and LLM_API_KEY, if the endpoint needs "
        f"a key), or name them in {path or 'planlang.toml'}. Not set: {', '.join(unset)}"
    )
    return Config(
        path=path,
        unit=root.text("unit"),
        models=models,
        missing=missing if unset else "",
        auto_approve_amount=policy.amount("auto_approve_amount"),
        auto_approve_share=Decimal("0.3333") if share is None else share,
        max_agents=limits.count("max_agents") or 0,
        max_spend=limits.amount("max_spend"),
        max_plan_lines=limits.count("max_plan_lines") or 300,
        max_plan_characters=limits.count("max_plan_characters") or 24_000,
        plan_memory_mb=limits.count("plan_memory_mb") or 1024,
        plan_cpu_seconds=limits.count("plan_cpu_seconds") or 20,
        max_upload_mb=limits.count("max_upload_mb") or 500,
        max_open_runs=limits.count("max_open_runs") or 200,
    )


def _user_folder(base: str | None, default: Path) -> Path:
    # A relative base would lead into the current folder, which may be somebody else's work.
    return Path(base, "planlang") if base and Path(base).is_absolute() else default


def _find_file(path: Path | None, environ: Mapping[str, str]) -> Path | None:
    if named := path or environ.get("PLANLANG_CONFIG"):
        return Path(named).expanduser().absolute()
    folder = _user_folder(environ.get("XDG_CONFIG_HOME"), platformdirs.user_config_path("planlang"))
    try:
        return next(
            (file for file in [folder / "planlang.toml"] if file.is_absolute() and file.exists()), None
        )
    except OSError as error:
        raise ConfigError(f"{folder}: can't look for the configuration: {error.strerror}") from None


def _variable(environ: Mapping[str, str], name: str) -> str:
    value = environ.get(name, "").strip()
    if not value.isprintable():
        raise ConfigError(f"{name} must be one line of text")
    return value


def _read_endpoints(root: Table, environ: Mapping[str, str]) -> dict[str, EndpointConfig | None]:
    """By name. `default` is always there, and is None if nothing gives it a URL."""
    tables = root.table("endpoints")
    return {name: _read_endpoint(name, tables.table(name), environ) for name in ["default", *tables.values]}


def _read_endpoint(name: str, table: Table, environ: Mapping[str, str]) -> EndpointConfig | None:
    if "api_key" in table.values:
        raise table.error("api_key", "can't be in the file: name the key's variable in api_key_env")
    table.allow_only(*_ENDPOINT_KEYS)
    deadline = table.amount("deadline_seconds", largest=86_400)
    if deadline == 0:
        raise table.error("deadline_seconds", "must be above 0")
    named_variable = table.text("api_key_env")
    if named_variable and not re.fullmatch(r"[A-Za-z_]\w*", named_variable, re.ASCII):
        raise table.error("api_key_env", "must be the name of an environment variable, not the key itself")

    file_url = table.text("base_url")
    shell_url = _variable(environ, "LLM_BASE_URL") if name == "default" else ""
    if not file_url and name != "default":
        raise table.error("base_url", "is missing")
    if not file_url and not shell_url:
        return None
    parts = _split_url(file_url or shell_url)
    if parts is None:
        problem = "must be an http or https URL without a password, such as https://api.openai.com/v1"
        raise table.error("base_url", problem) if file_url else ConfigError(f"LLM_BASE_URL {problem}")
    base_url, query = parts

    # LLM_API_KEY belongs to LLM_BASE_URL, and must not go to another address that the file names.
    takes_shell_key = name == "default" and (not shell_url or _split_url(shell_url) == parts)
    variable = named_variable or ("LLM_API_KEY" if takes_shell_key else None)
    key = _variable(environ, variable) if variable else ""
    if not key.isascii():
        raise ConfigError(f"{variable} holds a character that can't be part of a key")
    return EndpointConfig(
        name=name,
        base_url=base_url,
        query=query,
        identity=table.text("identity") or base_url,
        key_variable=variable,
        key_required=named_variable is not None,
        key=key,
        concurrency=table.count("concurrency", largest=4096) or 32,
        deadline_seconds=float(deadline or 600),
        json_mode=table.text("json_mode", ("prompt", "object", "schema")) or "prompt",
        max_tokens_field=table.text("max_tokens_field", _CAP_FIELDS),
    )


def _split_url(url: str) -> tuple[str, str] | None:
    """The base URL in its one spelling, and its query. None if it is no usable URL."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            return None
    except ValueError:
        return None
    if "@" in parts.netloc or " " in url:
        return None
    path = parts.path.rstrip("/").removesuffix("/chat/completions").rstrip("/")
    return f"{parts.scheme}://{parts.netloc.lower()}{path}", parts.query


def _read_models(
    tables: Table, endpoints: dict[str, EndpointConfig | None], environ: Mapping[str, str]
) -> tuple[dict[str, ModelConfig], list[str]]:
    """The models by role, or else the variables that would complete them."""
    models, unset = {}, set()
    # The worker comes first, so that a fault in what others take from it is reported under its name.
    for role in dict.fromkeys(["worker", *_ROLES, *tables.values]):
        table = tables.table(role).allow_only(*_MODEL_KEYS)
        if "name" not in table.values:
            inherited = dict(tables.table("worker").values)
            if any(key in table.values for key in _PRICE_KEYS):
                inherited = {key: value for key, value in inherited.items() if key not in _PRICE_KEYS}
            table.values = inherited | table.values
        name = table.text("name") or _variable(environ, "LLM_MODEL")
        endpoint_name = table.text("endpoint") or "default"
        if endpoint_name not in endpoints:
            raise table.error("endpoint", f"names no endpoint; {nearest(endpoint_name, endpoints)}")
        endpoint = endpoints[endpoint_name]
        context, output = table.count("context_tokens"), table.count("max_output_tokens")
        if context and output and output >= context:
            raise table.error("max_output_tokens", "must be below context_tokens, to leave room for a prompt")
        prices, params = _read_prices(table), _read_params(table)
        if not name:
            unset.add("LLM_MODEL")
        if endpoint is None:
            unset.add("LLM_BASE_URL")
        else:
            models[role] = ModelConfig(name, endpoint, prices, context, output, params)
    if unset:
        return {}, sorted(unset)
    return {role: models[role] for role in [*_ROLES, *sorted(models)]}, []


def _read_prices(table: Table) -> Prices | None:
    per_call, per_input, per_output = (table.amount(key) for key in _PRICE_KEYS)
    if (per_input is None) != (per_output is None):
        absent = "price_per_million_input" if per_input is None else "price_per_million_output"
        raise table.error(absent, "is missing: give both token prices, even if one is 0")
    if per_call is None and per_input is None:
        return None
    return Prices(per_call or Decimal(0), per_input or Decimal(0), per_output or Decimal(0))


def _read_params(table: Table) -> str:
    params = table.table("params")
    for key in _RESERVED_PARAMS:
        if key in params.values:
            hint = "; use max_output_tokens" if key in _CAP_FIELDS else ""
            raise params.error(key, f"can't be set, since planlang decides it{hint}")
    try:
        return json.dumps(params.values, sort_keys=True, allow_nan=False, default=float)
    except (TypeError, ValueError):
        raise table.error("params", "must hold only what JSON can: no dates, inf or nan") from None
