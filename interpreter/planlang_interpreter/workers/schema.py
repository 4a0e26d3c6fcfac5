"""JSON Schemas from plans, and holding values to them."""

import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, validators
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from planlang_interpreter.text import clip

_MAX_PROBLEMS = 10
_PROBLEM_BYTES = 300

# JSON Schema takes 3.0 for an integer, but a plan can't index with it.
_WholeIntegers = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int),
)


class BadSchema(ValueError):
    """The plan's own mistake."""


class Schema:
    """A checked schema. With its empty registry, no reference is ever fetched."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.value = json.loads(text)
        try:
            Draft202012Validator.check_schema(self.value)
            resource = DRAFT202012.create_resource(self.value)
            self.resolver = (
                Registry().with_resource(resource.id() or "", resource).crawl().resolver(resource.id() or "")
            )
            _resolve_references(resource, self.resolver)
        except SchemaError as error:
            raise BadSchema(f"invalid schema at {error.json_path}: {clip(error.message, 300)}") from None
        except Unresolvable as error:
            raise BadSchema(f"a schema's $ref must point inside it, not at {error.ref!r}") from None
        except RecursionError:
            raise BadSchema("the schema is nested too deeply") from None
        formats = Draft202012Validator.FORMAT_CHECKER
        self._validator = _WholeIntegers(self.value, registry=Registry(), format_checker=formats)

    @staticmethod
    def of(value: object) -> "Schema":
        return _cached(json.dumps(value, ensure_ascii=False))

    def fit(self, value: Any) -> tuple[Any, list[str]]:
        """The value, with whole numbers as integers if the schema needs that, and what is wrong with it."""
        try:
            if self._validator.is_valid(value):
                return value, []
            value = _with_integers(value)
            return value, list(islice(self._problems(value), _MAX_PROBLEMS))
        except RecursionError:
            return value, ["the answer is nested too deeply, or the schema refers to itself without end"]

    def allows(self, value: Any, part: Any, resolver: Any) -> bool:
        """Whether a value fits one part of the schema, whose references `resolver` follows."""
        return next(self._validator.descend(value, part, resolver=resolver), None) is None

    def _problems(self, value: Any) -> Iterator[str]:
        for error in self._validator.iter_errors(value):
            # The message starts with the whole faulty value, which would crowd out the reason.
            shown = repr(error.instance)
            yield clip(f"{error.json_path}: {error.message.replace(shown, clip(shown, 80))}", _PROBLEM_BYTES)


_cached = lru_cache(maxsize=256)(Schema)


def _resolve_references(resource: Resource[Any], resolver: Any) -> None:
    if isinstance(resource.contents, dict):
        for keyword in ("$ref", "$dynamicRef"):
            if keyword in resource.contents:
                resolver.lookup(resource.contents[keyword])
    for part in resource.subresources():
        _resolve_references(part, resolver.in_subresource(part))


def _with_integers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_integers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_integers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
