"""`do`."""

import json
from argparse import Namespace

from planlang_client._connection.types import Result, Run
from planlang_client.errors import InputError
from planlang_client.files.text import path_name
from planlang_client.jobs.do.job import do_job
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.outcome import conclude
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import Session, upload_limit
from planlang_client.terminal.starting import start


def do(options: Namespace, screen: Screen) -> Exit:
    def show(session: Session, run: Run, result: Result) -> Exit:
        outcome = conclude(session, run, result)
        if options.save_plan and run.quote and run.quote.plan:
            name = path_name(options.save_plan)
            work = ("--work", path_name(options.work)) if options.work else ()
            args = (word for key, value in options.arg for word in ("--arg", f"{key}={json.dumps(value)}"))
            screen.tell([f"The plan is in {name}. To run it: {session.command('run', name, *work, *args)}"])
        return outcome

    if options.save_plan and options.detach:
        raise InputError("BAD_USAGE", "--save-plan has to wait for the plan: leave out --detach")
    job = do_job(
        options.job,
        work=options.work,
        args=dict(options.arg),
        replan=options.replan,
        save_plan=options.save_plan,
        limit=upload_limit(options, screen),
    )
    return start(options, screen, job, otherwise=show)
