"""The way to a run that every job's command shares: upload, submit, follow."""

import contextlib
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from planlang_client._connection import services
from planlang_client._connection.types import Order, Run
from planlang_client.errors import InputError, PlanlangError, UnavailableError
from planlang_client.files.folder import Work
from planlang_client.files.table import Table
from planlang_client.files.text import path_name, read_text, unreadable
from planlang_client.reports.lines import line
from planlang_client.reports.quote import quote_lines, work_lines
from planlang_client.reports.records import dry_run_record
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.following import drive
from planlang_client.terminal.outcome import conclude
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import Session, connect

LIVE_ENDPOINT = "  export LLM_BASE_URL=https://HOST/v1 LLM_API_KEY=KEY LLM_MODEL=NAME"
_VERDICTS = {
    "running": "would start at once",
    "held": "would wait for approval",
    "refused": "would be refused",
}


def with_exec(order: Order, options: Namespace) -> Order:
    """`order` with what the options say about running code."""
    return replace(
        order,
        allow_exec=options.allow_exec,
        allow_unconfined=options.allow_unconfined,
        test_command=getattr(options, "test", None) or "",
    )


def read_plan(path: Path) -> str:
    plan = read_text(path)
    # To the service, an order without a plan asks the lead for one.
    return plan or "\n"


def start(
    options: Namespace,
    screen: Screen,
    order: Order,
    plan_path: str,
    read: Callable[[Path], Work | Table],
    *,
    dry_run: bool = False,
    finish: Callable[[Session, Run], None] = conclude,
    output: Path | None = None,
) -> Exit:
    """`finish` gets the run once it has stopped. It writes `output`, if the plan has reached its end."""
    # Reading a large folder takes a while, so the quick refusals come first.
    if options.work:
        try:
            options.work.stat()
        except OSError as error:
            raise unreadable(options.work, error) from None
    if not options.server and (missing := services.read_config(options.config).missing):
        advice = f"Any OpenAI-compatible endpoint serves, and `planlang demo` needs none.\n{LIVE_ENDPOINT}"
        raise InputError("NO_MODEL", f"{missing}.\n{advice}")
    with connect(options, screen, spends=True) as session, _before_a_run(session):
        client = session.client
        if options.server and not client.describe().settings.models:
            raise InputError(
                "NO_MODEL", f"the services at {options.server} were started without a model endpoint"
            )
        order = replace(
            order,
            work_id=upload(session, read(options.work), path_name(options.work)) if options.work else "",
            budget=options.budget,
            replicate=options.replicate,
            replay=options.replay,
        )
        if dry_run:
            return _dry_run(session, order, plan_path)
        # A plan with errors is refused within moments, which is worth staying for.
        detach = options.detach and (not order.plan or client.check(order).ok)
        outcome = drive(
            session,
            lambda: client.submit(order, approve=options.yes, allow=options.allow),
            detach=detach,
            plan_path=plan_path,
            finish=finish,
        )
    if output and (detach or outcome not in (Exit.DONE, Exit.REJECTED)):
        screen.tell([_how_to_get(output, ended=outcome == Exit.PARTIAL)])
    return outcome


def _how_to_get(output: Path, *, ended: bool) -> str:
    purpose = f"bring {path_name(output)} up to date" if ended else f"write {path_name(output)}"
    return f"Afterwards, to {purpose}, run this command again: stored answers cost nothing."


@contextlib.contextmanager
def _before_a_run(session: Session) -> Iterator[None]:
    """Says how to go on after a stop that came before the run's id was known. `drive` handles the rest."""
    advice = "Run the command again: any answer that was stored is reused"
    try:
        yield
    except KeyboardInterrupt:
        raise PlanlangError("INTERRUPTED", f"interrupted before the run began. {advice}") from None
    except UnavailableError:
        if not session.private:
            raise
        logs = session.private.log.parent
        raise PlanlangError(
            "SERVICE_LOST", f"the services stopped before the run began (their logs are in {logs}). {advice}"
        ) from None


def upload(session: Session, work: Work | Table, name: str) -> str:
    session.screen.tell(work_lines(work, name))
    return session.client.put_work(work)


def _dry_run(session: Session, order: Order, plan_path: str) -> Exit:
    dry = session.client.estimate(order)
    verdict = line(
        f"Nothing was spent. The run {_VERDICTS[dry.verdict]}", f": {dry.message}" if dry.message else "."
    )
    session.screen.result(
        dry_run_record(dry), [*quote_lines(dry.quote, dry.budget, dry.unit, plan_path), verdict]
    )
    return Exit.REJECTED if dry.verdict == "refused" else Exit.DONE
