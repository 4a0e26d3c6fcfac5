"""`result`."""

from argparse import Namespace

from planlang_client.terminal.exits import BY_STATUS, Exit
from planlang_client.terminal.outcome import (
    print_result,
    tell_status,
)
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import connect


def result(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=False) as session:
        run = session.client.get_run(options.run)
        outcome = session.client.get_result(run.id)
        print_result(session, run, outcome)
        tell_status(session, run, outcome)
    return BY_STATUS[run.status]
