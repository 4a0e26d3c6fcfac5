"""`repair`, which prints the patch."""

import shlex
from argparse import Namespace

from planlang_client.files.repository import Repository
from planlang_client.jobs.repair.job import repair_job
from planlang_client.jobs.repair.result import Repair
from planlang_client.reports.lines import line
from planlang_client.terminal.exits import BY_STATUS, Exit
from planlang_client.terminal.outcome import print_result, tell_status
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import Session, upload_limit
from planlang_client.terminal.starting import start


def repair(options: Namespace, screen: Screen) -> Exit:
    def show(session: Session, done: Repair) -> Exit:
        if done.complete and not (done.tests or options.plan or screen.as_json):
            screen.tell([line(), "No test fails, so there is nothing to repair."])
        else:
            print_result(session, done.run, done.result)
        # In a repository, `git apply` takes paths from the root, and skips the others without a word.
        folder = Repository(options.work).path_of("").rstrip("/")
        if done.patch and folder and not screen.as_json:
            command = shlex.join(["git", "apply", f"--directory={folder}"])
            screen.tell([f"  This folder is part of a larger repository, so use: {command}"])
        tell_status(session, done.run, done.result)
        return BY_STATUS[done.run.status]

    job = repair_job(
        options.work,
        test=options.test,
        allow_exec=options.allow_exec,
        allow_unconfined=options.allow_unconfined,
        plan=options.plan,
        args=dict(options.arg),
        limit=upload_limit(options, screen),
    )
    return start(options, screen, job, show)
