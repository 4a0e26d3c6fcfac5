"""The command that learns from earlier runs."""

from typing import Any

from planlang_client.terminal import values
from planlang_client.terminal.options import add_command


def add_commands(commands: Any) -> None:
    history = add_command(
        commands,
        "history",
        "planlang_client.cli.commands.history:history",
        "Show what runs used, by phase and role, and suggest limits",
    )
    history.add_argument(
        "run",
        nargs="?",
        type=values.name,
        metavar="RUN",
        help="this run and those like it (default: the newest)",
    )
