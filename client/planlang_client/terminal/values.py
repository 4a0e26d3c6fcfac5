"""Reads the values of options. Each function raises `ArgumentTypeError` with what to write instead."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

from planlang_client.arguments import given_path, json_or_text

_LARGEST_AMOUNT = 10**12
_LARGEST_COUNT = 2**31 - 1


def amount(text: str) -> Decimal:
    try:
        if 0 <= (number := Decimal(text)) <= _LARGEST_AMOUNT:
            return number
    except InvalidOperation:
        pass
    raise ArgumentTypeError(f"{text!r} is no amount: write a number such as 5 or 0.25, without its unit")


def whole_number(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if text.isdecimal() and least <= int(text) <= _LARGEST_COUNT:
            return int(text)
        raise ArgumentTypeError(f"{text!r} is not a whole number from {least} to {_LARGEST_COUNT:,}")

    return number


def name(text: str) -> str:
    """An id or an address. An empty one is most likely an unset shell variable."""
    if not text or not text.isprintable():
        raise ArgumentTypeError("it is empty, or is not printable text")
    return text


def words(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("it is empty")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ArgumentTypeError("it is not valid UTF-8") from None
    return text.strip()


def command(text: str) -> str:
    if not text.strip() or not text.replace("\n", " ").replace("\t", " ").isprintable():
        raise ArgumentTypeError("the command is empty, or is not printable text")
    return text


def path(text: str) -> Path:
    # `Path("")` is the current folder, which an unset shell variable must not send to a model.
    if not text:
        raise ArgumentTypeError("the path is empty")
    return given_path(text)


def plan_argument(text: str) -> tuple[str, Any]:
    """`NAME=VALUE`, where the value is JSON, or else text."""
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    return key, json_or_text(value)
