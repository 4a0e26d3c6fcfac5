"""`repair`: mends broken tests on a scratch copy, and prints the patch."""

from argparse import Namespace
from dataclasses import replace
from functools import partial

from planlang_client.cli.exits import Exit
from planlang_client.cli.screen import Screen
from planlang_client.cli.starting import job_order, start, with_exec
from planlang_client.errors import InputError
from planlang_client.readers.text import path_name
from planlang_client.sdk import read_folder


def repair(options: Namespace, screen: Screen) -> Exit:
    if not options.allow_exec:
        raise InputError("EXEC_OFF", "`repair` runs the project's tests. To allow that, give --allow-exec")
    order, plan_path = job_order(options, "repair", {})
    order = replace(with_exec(order, options), project=path_name(options.work.resolve()))
    return start(
        options, screen, order, plan_path, partial(read_folder, runnable=True), dry_run=options.dry_run
    )
