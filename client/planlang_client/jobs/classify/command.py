"""`classify`."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import count as numbers
from pathlib import Path
from typing import Any

from rich.text import Text

from planlang_client._connection.types import Run
from planlang_client.errors import InputError
from planlang_client.files.atomic import replacing
from planlang_client.files.grid import Grid
from planlang_client.files.table import Table, read_grid
from planlang_client.files.table_writer import check_table_path, write_table
from planlang_client.files.text import path_name
from planlang_client.jobs.classify import rendering as report
from planlang_client.jobs.classify import rows as job
from planlang_client.jobs.classify.labels import labels_in, labels_text, read_labels
from planlang_client.jobs.orders import job_order
from planlang_client.reports.lines import line, unbroken, value_text
from planlang_client.reports.records import run_record
from planlang_client.reports.result import gap_lines
from planlang_client.reports.runs import ENDED
from planlang_client.reports.wording import count
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.outcome import conclude, tell_status
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import Session
from planlang_client.terminal.starting import start


@dataclass(frozen=True)
class _Rows:
    """The rows to label: all of the table's, or a sample."""

    grid: Grid
    sent: Table
    gold: list[str] | None
    in_table: int


def classify(options: Namespace, screen: Screen) -> Exit:
    order, plan_path = job_order(options, "classify", _arguments(options))
    check_table_path(options.out)
    rows = _read(options)

    def finish(session: Session, run: Run) -> None:
        if run.status in ENDED:
            _deliver(session, run, options, rows)
        else:
            conclude(session, run)

    return start(
        options,
        screen,
        replace(order, job=f"classify {path_name(options.work.name)}"),
        plan_path,
        lambda _: rows.sent,
        dry_run=options.dry_run,
        finish=finish,
        output=options.out,
    )


def _arguments(options: Namespace) -> dict[str, Any]:
    if options.discover:
        return {"discover": options.discover}
    return {"labels": read_labels(options.labels_file) if options.labels_file else labels_in(options.labels)}


def _read(options: Namespace) -> _Rows:
    grid = read_grid(options.work, options.sheet)
    places = job.find_columns(grid, options.text)
    gold_place = job.find_column(grid, options.gold) if options.gold else None
    if gold_place in places:
        raise InputError("BAD_USAGE", "--gold names a column of --text, so the model would see the answers")

    def rows_of(chosen: Grid) -> _Rows:
        gold = None if gold_place is None else job.cells_of(chosen, gold_place)
        return _Rows(chosen, job.table_to_send(chosen, places), gold, len(grid.rows))

    rows = rows_of(grid)
    return rows_of(grid.only(job.sample_of(rows.sent, options.sample, rows.gold))) if options.sample else rows


def _deliver(session: Session, run: Run, options: Namespace, rows: _Rows) -> None:
    result = session.client.get_result(run.id)
    labelled = job.labelled(rows.grid, rows.sent, result)
    write_table(options.out, labelled.columns, labelled.rows, beside=rows.grid)
    saved = _save_labels(options.out, labelled.labels) if options.discover and labelled.labels else None

    given = [None if row[0] is None else value_text(row[0]) for row in labelled.rows]
    groups = report.count_groups(labelled.labels, given)
    statuses = Counter(row[-1] for row in labelled.rows)
    warnings = list(report.doubts(groups, rows.gold))
    agreement = None if rows.gold is None else report.agreement(given, rows.gold)
    output = {
        "path": path_name(options.out),
        "columns": labelled.columns,
        "statuses": statuses,
        "groups": groups,
        "warnings": warnings,
        "agreement": agreement and asdict(agreement),
        "labels_file": saved and path_name(saved),
    }
    counted = ", ".join(f"{number:,} {status}" for status, number in statuses.most_common())
    added = " and ".join(labelled.columns)
    session.screen.result(
        {**run_record(run, result), "output": output},
        [
            *report.group_lines(groups),
            *(report.agreement_lines(agreement, options.gold) if agreement else ()),
            *(gap_lines(result) if run.status == "partial" else ()),
            line(),
            line(f"Wrote {output['path']}, with {added} for {count(len(given), 'row')}: {counted}."),
        ],
    )
    session.screen.tell(line(("warning: ", "yellow"), warning) for warning in warnings)
    tell_status(session, run, result)
    session.screen.tell(_advice(session, run, rows, saved))


def _save_labels(out: Path, labels: dict[str, str]) -> Path:
    """Beside the output, and never over a file that the user may have edited."""
    text = labels_text(labels).encode(errors="replace")
    paths = (out.with_name(f"{out.stem}.labels{f'-{n}' * (n > 1)}.txt") for n in numbers(1))
    path = next(path for path in paths if not path.exists() or (path.is_file() and path.read_bytes() == text))
    with replacing(path) as file:
        file.write(text)
    return path


def _advice(session: Session, run: Run, rows: _Rows, saved: Path | None) -> Iterator[Text]:
    command = session.command("show", run.id, "--row", "1")
    yield unbroken(("To see how a row got its label: ", "dim"), (command, "bold"))
    if saved:
        yield line(
            f"The labels are in {path_name(saved)}. To edit or keep them, name that with --labels-file."
        )
    if len(rows.grid.rows) < rows.in_table:
        yield line(
            f"This was a sample: {len(rows.grid.rows):,} of {count(rows.in_table, 'row')}. "
            "Leave out --sample to label them all, and add --dry-run to see the price first."
        )
