"""`audit` and `demo`."""

import tempfile
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from planlang_client._connection import services
from planlang_client._connection.client import Client
from planlang_client._connection.types import Order, Run
from planlang_client.errors import InputError
from planlang_client.files.folder import read_folder
from planlang_client.files.text import path_name
from planlang_client.jobs.audit.demo import Demo
from planlang_client.jobs.audit.job import audit_order
from planlang_client.jobs.audit.outcome import Auditing
from planlang_client.jobs.parameters import typed_arguments
from planlang_client.jobs.saved import saved_plan
from planlang_client.reports.lines import line
from planlang_client.reports.runs import status_lines
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.following import drive
from planlang_client.terminal.outcome import print_result
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import Session
from planlang_client.terminal.starting import LIVE_ENDPOINT, read_plan, start, upload, with_exec


def audit(options: Namespace, screen: Screen) -> Exit:
    order, plan_path = _order(options)
    auditing = Auditing(options, screen)
    if options.since and not auditing.work.files:
        return auditing.finish_without_a_run()
    outcome = start(
        options,
        screen,
        with_exec(order, options),
        plan_path,
        lambda _: auditing.work,
        dry_run=options.dry_run,
        finish=auditing.finish,
        output=options.sarif or options.markdown,
    )
    return auditing.exit(outcome)


def _order(options: Namespace) -> tuple[Order, str]:
    # A plan that the lead sized for one change would be kept, and would not fit the next.
    if options.plan == "builtin" or (options.since and not options.plan):
        plan, plan_path = saved_plan("audit"), "audit.plan"
    elif options.plan:
        plan, plan_path = read_plan(options.plan), path_name(options.plan)
    else:
        plan, plan_path = "", "plan"
    if options.replan and options.since:
        raise InputError("BAD_USAGE", "--since runs the built-in plan or --plan FILE: leave out --replan")
    if options.arg and not plan:
        raise InputError("BAD_USAGE", "--arg is for a saved plan: add --plan builtin or --plan FILE")
    if options.dry_run and not plan:
        raise InputError(
            "BAD_USAGE", "--dry-run is free, and the lead's plan is not: add --plan builtin or --plan FILE"
        )
    order = Order(plan=plan, replan=options.replan, args=typed_arguments(plan, options.arg))
    return audit_order(order, options.work), plan_path


def demo(_: Namespace, screen: Screen) -> Exit:
    def finish(session: Session, run: Run) -> None:
        print_result(session, run)
        screen.tell([line(), *status_lines(run)])

    bundled = Demo.find()
    screen.tell(
        ["This demo replays the recorded answers of a real model. Nothing is sent, and nothing is spent.", ""]
    )
    with (
        tempfile.TemporaryDirectory(prefix="planlang-demo-", ignore_cleanup_errors=True) as home,
        services.interpreter(home=Path(home), recording=bundled.recording) as private,
        Client(private.address) as client,
    ):
        session = Session(client, screen, private)
        order = replace(
            bundled.order(), work_id=upload(session, read_folder(bundled.library), "the bundled library")
        )
        outcome = drive(session, lambda: client.submit(order, approve=True), finish=finish)
    screen.tell(
        [
            "",
            "That was a replay. To audit your own code, name any OpenAI-compatible endpoint:",
            LIVE_ENDPOINT,
            "  planlang audit path/to/repo",
        ]
    )
    return outcome
