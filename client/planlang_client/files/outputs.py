"""No command or job writes over a file that it was given for something else."""

import os
from collections.abc import Mapping
from pathlib import Path

from planlang_client.errors import InputError

_OUTPUTS = ("out", "sarif", "markdown", "save_plan", "save_recording", "html", "events")


def check_outputs(arguments: Mapping[str, object]) -> None:
    paths = [
        (name, value)
        for name, given in arguments.items()
        for value in (given if isinstance(given, list) else [given])
        if isinstance(value, Path)
    ]
    for name, path in paths:
        if name in _OUTPUTS and any(other != name and _same(path, its) for other, its in paths):
            flag = "--" + name.replace("_", "-")
            raise InputError(
                "BAD_USAGE",
                f"{flag} would replace {path}, which is also given for something else: name another file",
            )


def _same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:  # One of them is yet to be written.
        return os.path.realpath(one) == os.path.realpath(other)
