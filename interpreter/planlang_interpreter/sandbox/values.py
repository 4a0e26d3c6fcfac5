"""A plan's values on their way into words and out of the sandbox."""

import json
import math
from collections.abc import Callable, Iterable
from typing import Any, NoReturn


def to_json(value: object) -> str:
    """Tuples, sets and other iterables become lists, keys become text, and NaN and infinity become null."""
    try:
        return _strict_json(value)
    except (TypeError, ValueError):
        return _strict_json(_plain(value))


def as_list(value: object, what: str) -> list[Any]:
    """Any iterable serves as a list, except the two that would be a silent mistake."""
    if isinstance(value, str | dict) or not isinstance(value, Iterable):
        _wrong(what, "a list", value)
    return list(value)


def as_count(value: object, what: str, least: int = 0) -> int:
    if not isinstance(value, int):
        _wrong(what, "a whole number", value)
    if not least <= value < 2**31:
        raise ValueError(f"{what} must be from {least} to {2**31 - 1:,}")
    return int(value)


def as_text(value: object, what: str) -> str:
    if not isinstance(value, str):
        _wrong(what, "a string", value)
    return value


def as_function(value: object, what: str) -> Callable[..., Any]:
    if not callable(value):
        _wrong(what, "a function", value)
    return value


def kind_of(value: object) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"


def _wrong(what: str, wanted: str, value: object) -> NoReturn:
    raise TypeError(f"{what} must be {wanted}, not {kind_of(value)}")


_strict_json = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


def _plain(value: object) -> object:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {_key(key): _plain(item) for key, item in value.items()}
    if isinstance(value, set):
        return sorted((_plain(item) for item in value), key=_order)
    if isinstance(value, Iterable):
        return [_plain(item) for item in value]
    raise TypeError(f"{kind_of(value)} can't be sent to a worker or be part of the result")


def _key(key: object) -> str:
    return key if isinstance(key, str) else _strict_json(_plain(key))


def _order(item: object) -> tuple[int, Any]:
    return (0, item) if isinstance(item, int | float) else (1, _key(item))
