"""What one value must satisfy: schemas with their references followed and their alternatives chosen."""

from collections.abc import Iterable
from random import Random
from typing import Any, NamedTuple

from referencing.jsonschema import DRAFT202012

_MAX_PARTS = 200
_KINDS = ("string", "integer", "number", "boolean", "object", "array", "null")
_HINTS = {
    "object": {"properties", "required", "additionalProperties", "patternProperties", "minProperties"},
    "array": {"items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
}
# A value built for these may still miss them, so it has to be validated.
_UNSURE = {
    *("not", "oneOf", "if", "enum", "const", "contains", "multipleOf", "pattern", "format", "propertyNames"),
    *("dependentRequired", "dependentSchemas", "unevaluatedItems", "unevaluatedProperties", "$dynamicRef"),
    *("exclusiveMinimum", "exclusiveMaximum"),
}


class Stuck(Exception):
    """The choices so far allow no value."""


class Subschema(NamedTuple):
    schema: Any
    resolver: Any

    def inner(self, schema: Any) -> "Subschema":
        if isinstance(schema, dict) and "$id" in schema:
            return Subschema(schema, self.resolver.in_subresource(DRAFT202012.create_resource(schema)))
        return Subschema(schema, self.resolver)


class Demands:
    def __init__(self, parts: Iterable[Subschema], random: Random, shallow: bool) -> None:
        """`shallow` favours the alternatives that end a recursion."""
        self.parts: list[Subschema] = []
        pending = list(parts)
        while pending:
            part = pending.pop()
            if part.schema is False or len(self.parts) > _MAX_PARTS:
                raise Stuck
            if part.schema is not True:
                self.parts.append(part)
                pending += _implied(part, random, shallow)
        self.keywords = {keyword for part in self.parts for keyword in part.schema}
        self.unsure = not _UNSURE.isdisjoint(self.keywords)

    def all(self, keyword: str) -> list[Any]:
        return [part.schema[keyword] for part in self.parts if keyword in part.schema]

    def inner(self, keyword: str) -> list[Subschema]:
        return [part.inner(part.schema[keyword]) for part in self.parts if keyword in part.schema]

    def least(self, keyword: str) -> int:
        return int(max(self.all(keyword), default=0))

    def most(self, keyword: str) -> int | None:
        return min(map(int, self.all(keyword)), default=None)

    def kinds(self, any_will_do: bool) -> list[str]:
        """The JSON types allowed. Where none is stated, the one that the other keywords speak of."""
        kinds = list(_KINDS)
        for stated in self.all("type"):
            names = [stated] if isinstance(stated, str) else stated
            kinds = [kind for kind in kinds if kind in names or (kind == "integer" and "number" in names)]
        if "type" not in self.keywords and not any_will_do:
            return [next((kind for kind, hints in _HINTS.items() if hints & self.keywords), "string")]
        return [kind for kind in kinds if any_will_do or kind != "integer" or "number" not in kinds]


def _implied(part: Subschema, random: Random, shallow: bool) -> list[Subschema]:
    schema = part.schema
    implied = list(schema.get("allOf", ()))
    for keyword in ("anyOf", "oneOf"):
        if options := schema.get(keyword):
            ends = [option for option in options if shallow and "$ref" not in str(option)]
            implied.append(random.choice(ends if ends and random.random() < 0.8 else options))
    if "if" in schema:
        holds = random.random() < 0.5
        implied += [schema["if"], schema.get("then", True)] if holds else [schema.get("else", True)]
    implied += [other for other in schema.get("dependentSchemas", {}).values() if random.random() < 0.5]
    targets = [part.resolver.lookup(schema[key]) for key in ("$ref", "$dynamicRef") if key in schema]
    return [*map(part.inner, implied), *(Subschema(target.contents, target.resolver) for target in targets)]
