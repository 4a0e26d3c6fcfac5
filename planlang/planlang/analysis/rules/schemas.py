"""Whether a schema is valid."""

from __future__ import annotations

from typing import Any

from planlang.analysis.values.value import UNKNOWN
from planlang.reporter import nearest, quoted

_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
_PYTHON_NAMES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_KEYWORDS = frozenset(
    """$anchor $comment $defs $dynamicAnchor $dynamicRef $id $ref $schema additionalProperties allOf anyOf
    const contains default definitions dependentRequired dependentSchemas deprecated description else enum
    examples exclusiveMaximum exclusiveMinimum format if items maxContains maxItems maxLength maxProperties
    maximum minContains minItems minLength minProperties minimum multipleOf not oneOf pattern
    patternProperties prefixItems properties propertyNames readOnly required then title type unevaluatedItems
    unevaluatedProperties uniqueItems writeOnly""".split()  # noqa: SIM905
)
_COUNTS = ("maxItems", "minItems", "maxLength", "minLength")


def fault_in(schema: Any) -> tuple[str, str] | None:
    """A message and a fix. Where parts are `UNKNOWN`, only the plainest mistakes are found."""
    if isinstance(schema, dict) and schema and not _KEYWORDS & schema.keys():
        fix = 'Write `{"type": "object", "properties": {...}, "required": [...]}`.'
        return "The schema has no JSON Schema keyword, so it allows any answer.", fix
    unusual: list[str] = []
    if fault := _plain_fault(schema, unusual):
        return fault
    if not unusual or "unknown" in unusual:
        return None
    # Importing it takes longer than checking most plans does.
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        return (
            f"The schema is invalid at {quoted(error.json_path)}: {error.message[:200]}.",
            "Follow JSON Schema 2020-12.",
        )
    return None


def as_json(schema: Any) -> Any:
    """Tuples and sets reach a word as lists."""
    if isinstance(schema, dict):
        return {key: as_json(value) for key, value in schema.items()}
    if isinstance(schema, set):
        return sorted(schema, key=repr)
    return [as_json(item) for item in schema] if isinstance(schema, list | tuple) else schema


def _plain_fault(schema: Any, unusual: list[str]) -> tuple[str, str] | None:
    """Checks the everyday keywords, and notes in `unusual` whatever is left to the library."""
    if not isinstance(schema, dict):
        unusual += [] if isinstance(schema, bool) else ["unknown" if schema is UNKNOWN else "shape"]
        return None
    for keyword, value in schema.items():
        parts = []
        if _has_hole(value) and keyword not in ("properties", "items"):
            unusual.append("unknown")
        elif keyword == "type" and isinstance(value, str):
            if value not in _TYPES:
                meant = _PYTHON_NAMES.get(value) or nearest(value, _TYPES)
                fix = f"Write {quoted(meant)}." if meant else f"Use one of {', '.join(_TYPES)}."
                return f"The schema has the type {quoted(value)}, which JSON Schema doesn't know.", fix
        elif keyword == "$ref" and isinstance(value, str) and not value.startswith("#"):
            return "A schema's `$ref` must point inside it.", "Put the part under `$defs`, or write it out."
        elif keyword == "properties" and isinstance(value, dict):
            parts = list(value.values())
        elif keyword in ("items", "additionalProperties"):
            parts = [value]
        elif not _is_plainly_valid(keyword, value):
            unusual.append(keyword)
        for part in parts:
            if fault := _plain_fault(part, unusual):
                return fault
    return None


def _is_plainly_valid(keyword: str, value: Any) -> bool:
    if keyword == "required":
        return (
            isinstance(value, list)
            and all(isinstance(n, str) for n in value)
            and len(set(value)) == len(value)
        )
    if keyword in _COUNTS:
        return type(value) is int and value >= 0
    wanted = {"enum": (list,), "description": (str,), "minimum": (int, float), "maximum": (int, float)}
    return type(value) in wanted.get(keyword, ())


def _has_hole(value: Any) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value is UNKNOWN or any(map(_has_hole, parts))
