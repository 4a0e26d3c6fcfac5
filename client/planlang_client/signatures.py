"""Holds the arguments of a public function to its annotations, so that a wrong one is an `InputError`."""

import contextlib
import dataclasses
import difflib
import functools
import inspect
import os
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    ParamSpec,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from planlang_client.errors import InputError, reporting_lack_of_memory

P = ParamSpec("P")
T = TypeVar("T")

LARGEST_COUNT = 2**31 - 1
_NOUNS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    Decimal: "a number",
    bool: "True or False",
    bytes: "bytes",
    os.PathLike: "a path",
    Sequence: "a list",
    Mapping: "a dict",
}
_PLURALS = {str: "texts", Mapping: "dicts", Sequence: "lists"}
_FROM_CALLER = "_from_callers_code"


class AtLeast(NamedTuple):
    """For `Annotated[int, AtLeast(1)]`."""

    least: int


def annotations(function: Callable[..., Any]) -> dict[str, Any]:
    """Of each argument. Those that `**options` takes are the keys of the `TypedDict` that it unpacks."""
    hints = get_type_hints(function, include_extras=True)
    hints.pop("return", None)
    if options := hints.pop("options", None):
        hints |= get_type_hints(get_args(options)[0], include_extras=True)
    return hints


def check_call(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, tuple[Any, Any]]:
    """Gives each argument's value and annotation, by name."""
    hints = annotations(function)
    for name in kwargs:
        if name not in hints:
            near = difflib.get_close_matches(name, hints, n=1)
            advice = f"Did you mean `{near[0]}`?" if near else f"It has: {', '.join(hints)}"
            raise _wrong(function, f"there is no argument `{name}`. {advice}")
    try:
        given = inspect.signature(function).bind(*args, **kwargs).arguments
    except TypeError as error:
        raise _wrong(function, str(error)) from None
    given |= given.pop("options", {})
    for name in [name for name in given if name in hints]:
        if problem := _problem(name, given[name], hints[name]):
            raise _wrong(function, problem)
    return {name: (value, hints[name]) for name, value in given.items() if name in hints}


def explained(function: Callable[P, T]) -> Callable[P, T]:
    """Checks the arguments only once the call has failed, so whatever happens to work goes on working."""

    @contextlib.contextmanager
    def explaining(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Iterator[None]:
        try:
            with reporting_lack_of_memory():
                yield
        except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError) as error:
            if vars(error).pop(_FROM_CALLER, False):
                raise
            check_call(function, args, kwargs)
            if isinstance(error, UnicodeEncodeError):
                text = error.object[max(error.start - 30, 0) : error.start + 1]
                raise _wrong(function, f"{text!r} is not valid Unicode") from None
            raise

    def each(items: Iterator[Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Iterator[Any]:
        with explaining(args, kwargs):
            yield from items

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> Any:
        __tracebackhide__ = True
        with explaining(args, kwargs):
            given = function(*args, **kwargs)
        return each(given, args, kwargs) if inspect.isgenerator(given) else given

    return call


@contextlib.contextmanager
def callers_code() -> Iterator[None]:
    """Around a call of a function that was an argument. `explained` leaves what that raises as it is."""
    try:
        yield
    except Exception as error:
        vars(error)[_FROM_CALLER] = True
        raise


def choices(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _problem(name: str, value: Any, hint: Any) -> str | None:
    if not _fits(value, hint):
        wanted = dict.fromkeys(_noun(choice) for choice in choices(hint) if choice is not NoneType)
        if "a path" in wanted:
            wanted.pop("text", None)
        if "a number" in wanted:
            wanted.pop("a whole number", None)
        return f"`{name}` must be {' or '.join(wanted)}, not {_shown(value)}"
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = get_type_hints(type(value)).items()
        problems = (_problem(f"{name}.{field}", getattr(value, field), its) for field, its in fields)
        return next(filter(None, problems), None)
    return None


def _fits(value: Any, hint: Any) -> bool:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_fits(value, choice) for choice in parts)
    if kind is Literal:
        return isinstance(value, str) and value in parts
    if kind is Annotated:
        return _fits(value, parts[0]) and value >= parts[1].least
    if kind is Any:
        return True
    if kind is Decimal:  # An amount is sent as its text, so any number serves.
        return isinstance(value, Decimal | int | float) and not isinstance(value, bool)
    if not isinstance(value, kind):
        return False
    if kind is int:
        return not isinstance(value, bool) and abs(value) <= LARGEST_COUNT
    if kind is Mapping:
        return all(_fits(key, parts[0]) and _fits(item, parts[1]) for key, item in value.items())
    if kind in (Sequence, Iterable):
        return not isinstance(value, str | bytes) and all(_fits(item, parts[0]) for item in value)
    if kind is tuple and parts and ... not in parts:
        return len(value) == len(parts) and all(map(_fits, value, parts))
    return True


def _noun(hint: Any) -> str:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind is Literal:
        return " or ".join(map(repr, parts))
    if kind is Annotated:
        return f"a whole number from {parts[1].least} to {LARGEST_COUNT:,}"
    if kind is Sequence and (items := _PLURALS.get(get_origin(parts[0]) or parts[0])):
        return f"a list of {items}"
    if kind is Iterable:
        return f"a list, with each item {_noun(parts[0])}"
    if kind is tuple and parts and ... not in parts:
        return f"({', '.join(map(_noun, parts))})"
    if kind is Mapping:
        return "a dict of texts" if parts[1] is str else "a dict with text for keys"
    if kind is Callable:
        return "a function"
    name = kind.__name__
    return _NOUNS.get(kind) or f"{'an' if name[0] in 'AEIOU' else 'a'} {name}"


def _shown(value: Any) -> str:
    plain = type(value).__module__ in ("builtins", "decimal", "pathlib")
    name = type(value).__name__
    advice = '. Pass its rows, as from `frame.to_dict("records")`' * (name == "DataFrame")
    return reprlib.repr(value) if plain else f"a {name}{advice}"


def _wrong(function: Callable[..., Any], problem: str) -> InputError:
    name = function.__qualname__.removesuffix(".__init__")
    return InputError("BAD_ARGUMENT", f"{name}(): {problem}")
