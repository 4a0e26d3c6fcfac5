"""The order of a job that runs a saved plan."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from planlang_client._connection.types import Order
from planlang_client.errors import InputError
from planlang_client.files.text import path_name
from planlang_client.jobs.parameters import typed_arguments
from planlang_client.jobs.saved import saved_plan
from planlang_client.terminal.starting import read_plan


def job_order(options: Namespace, name: str, args: Mapping[str, Any]) -> tuple[Order, str]:
    """An order for the saved plan `name` or the copy of `--plan`, and what diagnostics call that plan.

    `args` are those that the command's own options set.
    """
    plan = read_plan(options.plan) if options.plan else saved_plan(name)
    given = typed_arguments(plan, options.arg)
    if twice := sorted(given.keys() & args.keys()):
        raise InputError(
            "BAD_ARGUMENT", f"`{name}` sets {twice[0]!r} from its own options: leave out that --arg"
        )
    plan_path = path_name(options.plan) if options.plan else f"{name}.plan"
    return Order(plan=plan, job=name, args={**args, **given}), plan_path
