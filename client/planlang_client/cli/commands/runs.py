"""`runs`."""

from argparse import Namespace

from planlang_client.reports.records import run_summary
from planlang_client.reports.runs import list_lines
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import connect


def runs(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=False) as session:
        found = list(session.client.list_runs())
    if screen.as_json:
        for run in found:
            screen.record(run_summary(run))
    elif found:
        screen.lines(list_lines(found))
    else:
        screen.tell(["No runs yet. `planlang audit PATH` or `planlang run PLAN` starts one."])
    return Exit.DONE
