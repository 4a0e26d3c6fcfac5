"""`cancel`, and `refuse`, which ends a held run for good."""

from argparse import Namespace

from planlang_client._connection.types import Run
from planlang_client.reports.records import run_record
from planlang_client.reports.runs import status_lines
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.outcome import tell_next_steps
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import Session, connect


def cancel(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=False) as session:
        return _stopped(session, session.client.cancel(options.run))


def refuse(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=False) as session:
        return _stopped(session, session.client.refuse(options.run))


def _stopped(session: Session, run: Run) -> Exit:
    session.screen.result(run_record(run, session.client.get_result(run.id)), status_lines(run))
    tell_next_steps(session, run)
    return Exit.DONE
