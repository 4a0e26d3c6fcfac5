"""Made-up answers for a rehearsal."""

import math
from random import Random
from typing import Any

_WORDS = ["the", "value", "check", "order", "first", "result", "list", "case", "input", "state", "limit"]
_USUAL_ITEMS = 3
_USUAL_FIELD_BYTES = 60
_USUAL_TEXT_BYTES = 1200
_MAX_DEPTH = 8


class StandIn:
    """Its choices follow from the question, so a rehearsal gives the same figures each time."""

    def __init__(self, random: Random) -> None:
        self.random = random

    def count(self, mean: float, most: int) -> int:
        """A whole number with this mean, before the cap."""
        return min(most, math.floor(mean + self.random.random()))

    def text(self, size: int = _USUAL_TEXT_BYTES) -> str:
        return " ".join(self.random.choices(_WORDS, k=size // 3 + 1))[:size]

    def value(self, schema: Any) -> Any:
        """A value of the schema's shape."""
        return self._value(schema, schema, 0)

    def _value(self, schema: Any, root: Any, depth: int) -> Any:
        if not isinstance(schema, dict) or depth > 4 * _MAX_DEPTH:
            return self.text(_USUAL_FIELD_BYTES)
        schema = self._merged(schema, root)
        if "const" in schema:
            return schema["const"]
        if schema.get("enum"):
            return self.random.choice(schema["enum"])
        match self._kind(schema):
            case "object":
                fields = schema.get("properties", {})
                names = {
                    **(fields if depth < _MAX_DEPTH else {}),
                    **dict.fromkeys(schema.get("required", ())),
                }
                return {name: self._value(fields.get(name), root, depth + 1) for name in names}
            case "array":
                first = schema.get("prefixItems", [])
                usual = len(first) or (_USUAL_ITEMS if depth < 4 else 0)
                count = min(max(usual, schema.get("minItems", 0)), schema.get("maxItems", 1000), 1000)
                parts = [*first, *[schema.get("items")] * int(count)][: int(count)]
                return [self._value(part, root, depth + 1) for part in parts]
            case "integer" | "number" as kind:
                low = schema.get("minimum", schema.get("exclusiveMinimum", -1) + 1)
                high = schema.get("maximum", schema.get("exclusiveMaximum", low + 11) - 1)
                number = self.random.uniform(min(low, high), high)
                return round(number) if kind == "integer" else round(number, 2)
            case "boolean":
                return self.random.random() < 0.5
            case "null":
                return None
        size = min(max(_USUAL_FIELD_BYTES, schema.get("minLength", 0)), schema.get("maxLength", 10_000))
        return self.text(int(size))

    def _merged(self, schema: dict[str, Any], root: Any) -> dict[str, Any]:
        """The schema with its reference, its `allOf` and one of its alternatives folded in."""
        merged: dict[str, Any] = {}
        pending = [schema]
        for _ in range(100):
            if not pending:
                break
            part = pending.pop()
            if not isinstance(part, dict):
                continue
            fields = {**merged.get("properties", {}), **part.get("properties", {})}
            required = [*merged.get("required", ()), *part.get("required", ())]
            merged |= part | ({"properties": fields, "required": required} if fields or required else {})
            pending += part.get("allOf", [])
            pending += [self.random.choice(part[key]) for key in ("anyOf", "oneOf") if key in part]
            if "$ref" in part:
                pending.append(_target(part["$ref"], root))
        return merged

    def _kind(self, schema: dict[str, Any]) -> str:
        kind = schema.get("type") or ("object" if "properties" in schema else "array" * ("items" in schema))
        return str(self.random.choice(kind) if isinstance(kind, list) else kind)


def _target(reference: str, root: Any) -> Any:
    for name in reference.split("/")[1:]:
        root = root.get(name.replace("~1", "/").replace("~0", "~")) if isinstance(root, dict) else None
    return root
