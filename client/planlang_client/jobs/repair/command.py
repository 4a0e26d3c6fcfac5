"""`repair`: mends broken tests on a scratch copy, and prints the patch."""

import shlex
from argparse import Namespace
from dataclasses import replace
from functools import partial

from planlang_client._connection.types import Run
from planlang_client.errors import InputError
from planlang_client.files.folder import read_folder
from planlang_client.files.text import path_name
from planlang_client.jobs.audit.findings import Repository
from planlang_client.jobs.orders import job_order
from planlang_client.reports.lines import line
from planlang_client.reports.runs import ENDED
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.outcome import conclude, print_result, tell_status
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import Session
from planlang_client.terminal.starting import start, with_exec


def repair(options: Namespace, screen: Screen) -> Exit:
    if not options.allow_exec:
        raise InputError("EXEC_OFF", "`repair` runs the project's tests. To allow that, give --allow-exec")
    order, plan_path = job_order(options, "repair", {})
    order = replace(with_exec(order, options), project=path_name(options.work.resolve()))

    def finish(session: Session, run: Run) -> None:
        if screen.as_json or run.status not in ENDED:
            return conclude(session, run)
        result = session.client.get_result(run.id)
        if run.status == "completed" and not result.tests and not options.plan:
            screen.tell([line(), "No test fails, so there is nothing to repair."])
        else:
            print_result(session, run)
        # In a repository, `git apply` takes paths from the root, and skips the others without a word.
        if result.patch and (folder := Repository(options.work).path_of("").rstrip("/")):
            command = shlex.join(["git", "apply", f"--directory={folder}"])
            screen.tell([f"  This folder is part of a larger repository, so use: {command}"])
        return tell_status(session, run, result)

    read = partial(read_folder, runnable=True)
    return start(options, screen, order, plan_path, read, dry_run=options.dry_run, finish=finish)
