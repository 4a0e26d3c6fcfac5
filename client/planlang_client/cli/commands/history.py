"""`history`: what a run and those like it have used."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice

from planlang_client._connection.client import Client
from planlang_client._connection.types import Run
from planlang_client.reports.history import history_lines, suggestion, usage_of
from planlang_client.reports.records import title
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import connect

_MOST_RUNS = 20


def history(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=False) as session:
        client = session.client
        name = options.run or next((run.id for run in client.list_runs() if run.usage.agents), None)
        if name is None:
            screen.tell(["No run has started a worker yet."])
            return Exit.DONE
        run = client.get_run(name)
        runs = [run, *islice(_others_like(client, run), _MOST_RUNS - 1)]
        used = [usage_of(each, client.list_workers(each.id)) for each in runs]
    suggested = suggestion(used)
    screen.result(
        {
            "run_id": run.id,
            "unit": run.unit,
            "runs": [asdict(each) for each in used],
            "suggested": suggested and asdict(suggested),
        },
        history_lines(used, suggested, run.unit),
    )
    return Exit.DONE


def _others_like(client: Client, run: Run) -> Iterator[Run]:
    """The same plan, on the same project, with the same arguments and models. Newest first."""

    def setting(of: Run) -> tuple[object, ...]:
        return of.quote and of.quote.plan, of.order.project, of.order.args, of.models, of.unit

    for listed in client.list_runs():
        # A listed run comes without its plan, so only the likely ones are fetched.
        likely = listed.id != run.id and listed.usage.agents and title(listed) == title(run)
        if likely and setting(other := client.get_run(listed.id)) == setting(run):
            yield other
