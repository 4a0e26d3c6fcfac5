"""`runs`, `show`, `watch` and `result`: the commands that only look."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

from planlang_client.cli.exits import BY_STATUS, Exit
from planlang_client.cli.following import follow, lost
from planlang_client.cli.outcome import conclude, excerpts_for, print_result, tell_next_steps, tell_status
from planlang_client.cli.row_sources import workers_behind
from planlang_client.cli.screen import Screen, json_line
from planlang_client.cli.session import Session, connect
from planlang_client.errors import UnavailableError
from planlang_client.readers.text import path_name
from planlang_client.reports.progress import Progress
from planlang_client.reports.quote import quote_lines
from planlang_client.reports.records import event_record, run_record, run_summary
from planlang_client.reports.result import gap_lines
from planlang_client.reports.runs import detail_lines, failed_first, list_lines, worker_lines
from planlang_client.reports.threads import thread_lines
from planlang_client.reports.wording import count
from planlang_client.sdk import Event, Run
from planlang_client.writers.whole import replacing

_LINES_AROUND_ON_A_PAGE = 4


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


def show(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=False) as session:
        run = session.client.get_run(options.run)
        if options.thread:
            for worker_id in _attempts(session, run, options.thread):
                _show_thread(session, run, worker_id)
        elif options.row:
            for owner, worker_id in workers_behind(session, run, options.row):
                _show_thread(session, owner, worker_id)
        elif options.html:
            _write(screen, run, options.html, _page(session, run))
        elif options.events:
            events = session.client.watch(run.id, past_only=True)
            _write(screen, run, options.events, (json_line(event_record(event)) + "\n" for event in events))
        else:
            _show_details(session, run)
    return Exit.DONE


def _attempts(session: Session, run: Run, worker_id: str) -> list[str]:
    """A finding names its worker alike in every journal, so that name leads to each retry too."""
    workers = session.client.list_workers(run.id)
    return [worker.id for worker in workers if worker.id.partition("@")[0] == worker_id] or [worker_id]


def _show_thread(session: Session, run: Run, worker_id: str) -> None:
    thread = session.client.get_thread(run.id, worker_id)
    session.screen.result({"run_id": run.id, "unit": run.unit, **asdict(thread)}, thread_lines(thread, run))


def _show_details(session: Session, run: Run) -> None:
    workers = failed_first(session.client.list_workers(run.id))
    outcome = session.client.get_result(run.id)
    session.screen.result(
        {
            **run_record(run, outcome),
            "plan": run.quote.plan if run.quote else None,
            "activity": asdict(run.activity) if run.activity else None,
            "workers": [asdict(worker) for worker in workers],
        },
        [
            *detail_lines(run),
            *(quote_lines(run.quote, run.budget, run.unit) if run.quote else ()),
            *worker_lines(workers, run.unit),
            *gap_lines(outcome),
        ],
    )
    tell_next_steps(session, run, outcome)


def _page(session: Session, run: Run) -> Iterator[str]:
    from planlang_client.reports.page.document import page

    client = session.client
    events, outcome = list(client.watch(run.id, past_only=True)), client.get_result(run.id)
    excerpts = excerpts_for(session, run, outcome, around=_LINES_AROUND_ON_A_PAGE)
    yield from page(run, events, outcome, excerpts, client.list_threads(run.id))


def _write(screen: Screen, run: Run, path: Path, texts: Iterable[str]) -> None:
    with replacing(path) as file:
        size = sum(file.write(text.encode()) for text in texts)
    name = path_name(path)
    screen.result({"run_id": run.id, "path": name, "bytes": size}, [f"Wrote {name} ({count(size, 'byte')})."])


def watch(options: Namespace, screen: Screen) -> Exit:
    def print_event(event: Event) -> None:
        screen.record(event_record(event))

    with connect(options, screen, spends=False) as session:
        run = session.client.get_run(options.run)
        progress = Progress(run, "plan", live=screen.animated)
        try:
            run = follow(session, run.id, progress, print_event if screen.as_json else None)
        except KeyboardInterrupt:
            screen.tell(
                [f"Stopped watching. The run goes on; to stop it: {session.command('cancel', run.id)}"]
            )
            return Exit.DONE
        except UnavailableError:
            return lost(session, run.id)
        conclude(session, run)
    return BY_STATUS[run.status]


def result(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=False) as session:
        run = session.client.get_run(options.run)
        tell_status(session, run, print_result(session, run))
    return BY_STATUS[run.status]
