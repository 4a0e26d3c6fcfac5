"""The values of `--arg NAME=VALUE`. Every command loads this, so it imports nothing slow."""

import json
from typing import Any, NamedTuple


class Unparsed(NamedTuple):
    """A value as it was typed. What `1.10` means depends on the type that the plan declares."""

    text: str


def json_or_text(text: str) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)  # Python also reads NaN and Infinity, which aren't JSON.
    except (ValueError, RecursionError):
        return text
    return value
