"""The options of `repair`."""

from typing import Any

from planlang_client.terminal import values
from planlang_client.terminal.options import (
    add_command,
    dry_run_option,
    exec_options,
    job_options,
    spending_options,
    test_option,
)


def add_commands(commands: Any) -> None:
    repair = add_command(
        commands,
        "repair",
        "planlang_client.jobs.repair.command:repair",
        "Fix broken tests, and report the bugs behind the others",
    )
    repair.add_argument(
        "work", type=values.path, metavar="PATH", help="the project's folder, which is never changed"
    )
    test_option(repair, required=True)
    exec_options(repair, "run the project's tests")
    job_options(repair)
    dry_run_option(repair)
    spending_options(repair)
