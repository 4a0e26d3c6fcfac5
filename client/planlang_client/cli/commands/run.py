"""`run`."""

from argparse import Namespace
from functools import partial

from planlang_client._connection.types import Order
from planlang_client.files.text import path_name
from planlang_client.files.work import read_work
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.starting import read_plan, start, with_exec


def run(options: Namespace, screen: Screen) -> Exit:
    order = Order(plan=read_plan(options.plan), job=path_name(options.plan.name), args=dict(options.arg))
    order, read = with_exec(order, options), partial(read_work, runnable=options.allow_exec)
    return start(options, screen, order, path_name(options.plan), read, dry_run=options.dry_run)
