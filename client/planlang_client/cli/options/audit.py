"""The commands that find bugs."""

from typing import Any

from planlang_client.cli.options import values
from planlang_client.cli.options.common import add_command, spending_options


def add_commands(commands: Any) -> None:
    add_command(
        commands, "demo", "auditing.demo", "Audit a bundled sample from recorded answers: no key, no network"
    )

    audit = add_command(commands, "audit", "auditing.audit", "Find bugs in a folder of source code")
    audit.add_argument("work", type=values.path, metavar="PATH", help="a folder, or one file")
    plan = audit.add_mutually_exclusive_group()
    plan.add_argument(
        "--plan", type=values.name, metavar="FILE", help="run this plan, or `builtin`, in place of the lead's"
    )
    plan.add_argument(
        "--replan", action="store_true", help="have the lead write a new plan, even if one is kept"
    )
    spending_options(audit)
