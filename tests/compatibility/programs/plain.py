"""For the Python programs beside it. They print one line of JSON for each thing that they see."""

import dataclasses
import json
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal


def show(name, value):
    print(json.dumps({name: value}, default=_as_json))


def _as_json(value):
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytes):
        return value.decode()
    assert isinstance(value, datetime), value
    return value.isoformat()
