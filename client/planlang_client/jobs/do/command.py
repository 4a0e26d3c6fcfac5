"""`do`."""

import json
from argparse import Namespace
from dataclasses import replace

from planlang_client._connection.types import Run
from planlang_client.errors import InputError
from planlang_client.files.atomic import check_writable, replacing
from planlang_client.files.text import path_name
from planlang_client.files.work import read_work
from planlang_client.jobs.do.job import do_order
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.outcome import conclude
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import Session
from planlang_client.terminal.starting import start


def do(options: Namespace, screen: Screen) -> Exit:
    def finish(session: Session, run: Run) -> None:
        conclude(session, run)
        # A plan that was refused or held is saved too: it is the one that a person wants to read and change.
        if options.save_plan and run.quote and run.quote.plan:
            with replacing(options.save_plan) as file:
                file.write(run.quote.plan.encode())
            name = path_name(options.save_plan)
            work = ("--work", path_name(options.work)) if options.work else ()
            args = (word for key, value in options.arg for word in ("--arg", f"{key}={json.dumps(value)}"))
            screen.tell([f"The plan is in {name}. To run it: {session.command('run', name, *work, *args)}"])

    if options.save_plan:
        if options.detach:
            raise InputError("BAD_USAGE", "--save-plan has to wait for the plan: leave out --detach")
        check_writable(options.save_plan)
    order = replace(do_order(options.job, options.work), args=dict(options.arg), replan=options.replan)
    return start(options, screen, order, "plan", read_work, finish=finish)
