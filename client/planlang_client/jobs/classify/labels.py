"""The labels of `classify`: each name with its description, which may be empty."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from planlang_client.errors import InputError
from planlang_client.files.text import read_text

Labels = str | Sequence[str] | Mapping[str, str]
"""As `a,b,c`, as a list, or each with its description."""

_BULLET = re.compile(r"^[-*•]\s+")
_AFTER_NAME = re.compile(r":(?:\s|$)|\t")


def labels_in(given: Labels) -> dict[str, str]:
    if isinstance(given, str):
        return _checked(((name, "") for name in given.split(",")), "--labels", "with commas between them")
    pairs = given.items() if isinstance(given, Mapping) else ((name, "") for name in given)
    return _checked(pairs, "--labels", "to choose between")


def read_labels(path: Path) -> dict[str, str]:
    """From lines such as `name: description`."""
    lines = (line.strip() for line in read_text(path).split("\n"))
    parts = (_AFTER_NAME.split(_BULLET.sub("", line), 1) for line in lines if not line.startswith("#"))
    return _checked(((name, "".join(rest)) for name, *rest in parts), str(path), "one on each line")


def labels_text(labels: Mapping[str, str]) -> str:
    """What `read_labels` reads."""
    lines = (f"{name}: {meaning}" if meaning else name for name, meaning in labels.items())
    return "\n".join(["# One label on each line, as `name: what belongs to it`.", *lines, ""])


def _checked(pairs: Iterable[tuple[str, str]], source: str, how: str) -> dict[str, str]:
    labels: dict[str, str] = {}
    seen: set[str] = set()
    for name, meaning in ((" ".join(name.split()), " ".join(meaning.split())) for name, meaning in pairs):
        if name.casefold() in seen:
            raise InputError("BAD_LABELS", f"{source} has the label {name[:60]!r} twice")
        if name:
            labels[name] = meaning
            seen.add(name.casefold())
        elif meaning:
            raise InputError("BAD_LABELS", f"{source} has a description without a name: {meaning[:60]!r}")
    if len(labels) < 2:
        raise InputError("BAD_LABELS", f"{source} needs at least two labels, {how}")
    return labels
