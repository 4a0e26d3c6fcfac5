"""`audit` and `demo`."""

import tempfile
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from planlang_client import services
from planlang_client.cli.exits import Exit
from planlang_client.cli.following import drive
from planlang_client.cli.outcome import print_result
from planlang_client.cli.screen import Screen
from planlang_client.cli.session import Session
from planlang_client.cli.starting import LIVE_ENDPOINT, read_plan, start, upload
from planlang_client.jobs.audit import audit_order, builtin_plan
from planlang_client.jobs.demo import Demo
from planlang_client.reports.lines import line
from planlang_client.reports.runs import status_lines
from planlang_client.sdk import Client, Order, Run, read_folder


def audit(options: Namespace, screen: Screen) -> Exit:
    plan = (
        ""
        if options.plan is None
        else builtin_plan()
        if options.plan == "builtin"
        else read_plan(Path(options.plan))
    )
    order = audit_order(Order(plan=plan, replan=options.replan), options.work)
    return start(options, screen, order, options.plan or "plan", read_folder)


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
