"""`approve`, `refuse`, `cancel` and `resume`: the commands that change a run's course."""

from argparse import Namespace

from planlang_client.cli.exits import Exit
from planlang_client.cli.following import drive
from planlang_client.cli.outcome import tell_next_steps
from planlang_client.cli.screen import Screen
from planlang_client.cli.session import Session, connect
from planlang_client.reports.records import run_record
from planlang_client.reports.runs import status_lines
from planlang_client.sdk import Event, Run


def approve(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=True) as session:
        run = session.client.get_run(options.run)
        return drive(
            session,
            lambda: session.client.approve(run.id, allow=options.allow),
            detach=options.detach,
            past=_past(session, run),
        )


def resume(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=True) as session:
        run = session.client.get_run(options.run)
        allow = max(run.budget, run.allowance) if options.yes and options.allow is None else options.allow
        return drive(
            session,
            lambda: session.client.resume(
                run.id, allow=allow, max_agents=options.max_agents, retry_failed=options.retry_failed
            ),
            detach=options.detach,
            past=_past(session, run),
        )


def refuse(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=False) as session:
        return _stopped(session, session.client.refuse(options.run))


def cancel(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=False) as session:
        return _stopped(session, session.client.cancel(options.run))


def _past(session: Session, run: Run) -> list[Event]:
    return [] if run.status == "running" else list(session.client.watch(run.id))


def _stopped(session: Session, run: Run) -> Exit:
    session.screen.result(run_record(run, session.client.get_result(run.id)), status_lines(run))
    tell_next_steps(session, run)
    return Exit.DONE
