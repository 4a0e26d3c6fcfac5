"""`run`."""

from argparse import Namespace
from functools import partial

from planlang_client._connection.types import Order
from planlang_client.errors import InputError
from planlang_client.files.text import path_name
from planlang_client.files.work import read_work
from planlang_client.jobs.orders import read_plan
from planlang_client.jobs.parameters import typed_arguments
from planlang_client.running.job import Job, Source, plain_result
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import upload_limit
from planlang_client.terminal.starting import start


def run(options: Namespace, screen: Screen) -> Exit:
    order = Order(
        plan=read_plan(options.plan),
        job=path_name(options.plan.name),
        args=dict(options.arg),
        allow_exec=options.allow_exec,
        allow_unconfined=options.allow_unconfined,
        test_command=options.test or "",
    )
    try:
        typed_arguments(order.plan, order.args)
    except InputError as doubt:  # Unlike a job, `run` takes any argument.
        screen.tell([f"warning: {doubt}"])
    read = partial(read_work, runnable=options.allow_exec, limit=upload_limit(options, screen))
    source = Source.at(options.work, read) if options.work else None
    job = Job(order=order, source=source, finish=plain_result, plan_name=path_name(options.plan))
    return start(options, screen, job)
