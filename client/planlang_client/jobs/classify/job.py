"""Giving every row of a table a label."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from planlang_client._connection.types import Result, Run
from planlang_client.errors import InputError
from planlang_client.files.atomic import write_text
from planlang_client.files.grid import Grid
from planlang_client.files.table import Table, read_grid
from planlang_client.files.table_writer import check_table_path, write_table
from planlang_client.files.text import path_name
from planlang_client.jobs.classify import rows
from planlang_client.jobs.classify.groups import agreement, count_groups, doubts
from planlang_client.jobs.classify.labels import Labels, labels_in, labels_text, read_labels
from planlang_client.jobs.classify.result import Classification
from planlang_client.jobs.orders import chosen_plan, job_order
from planlang_client.reports.lines import value_text
from planlang_client.running.job import Job, Source, once_ended


def classify_job(
    table: Path | Table,
    *,
    text: Sequence[str],
    labels: Labels | None = None,
    labels_file: Path | None = None,
    discover: int | None = None,
    sample: int | None = None,
    gold: str | None = None,
    sheet: str | None = None,
    out: Path | None = None,
    plan: Path | None = None,
    args: Mapping[str, Any] | None = None,
) -> Job[Classification]:
    source, plan_name = chosen_plan("classify", plan)
    order = job_order("classify", source, _label_arguments(labels, labels_file, discover), args)
    if out:
        check_table_path(out)
    if not text:
        raise InputError("BAD_USAGE", "--text names no column")
    name, whole = _read(table, sheet)
    places = rows.find_columns(whole, text)
    gold_place = rows.find_column(whole, gold) if gold else None
    if gold_place in places:
        raise InputError("BAD_USAGE", "--gold names a column of --text, so the model would see the answers")

    def gold_of(grid: Grid) -> list[str] | None:
        return None if gold_place is None else rows.cells_of(grid, gold_place)

    grid, sent = whole, rows.table_to_send(whole, places)
    if sample:
        grid = whole.only(rows.sample_of(sent, sample, gold_of(whole)))
        sent = rows.table_to_send(grid, places)

    def finish(run: Run, result: Result) -> Classification:
        labelled, known, saved = rows.labelled(grid, sent, result), gold_of(grid), None
        if out:
            write_table(out, labelled.columns, labelled.rows, beside=grid)
            saved = _save_labels(out, labelled.labels) if discover and labelled.labels else None
        given = [None if row[0] is None else value_text(row[0]) for row in labelled.rows]
        groups, columns = count_groups(labelled.labels, given), [*grid.columns, *labelled.columns]
        return Classification(
            run=run,
            result=result,
            rows=[
                dict(zip(columns, [*own, *added], strict=True))
                for own, added in zip(grid.rows, labelled.rows, strict=True)
            ],
            added_columns=labelled.columns,
            labels=labelled.labels,
            groups=groups,
            warnings=list(doubts(groups, known)),
            agreement=None if known is None else agreement(given, known),
            rows_in_table=len(whole.rows),
            labels_file=saved,
        )

    return Job(
        order=replace(order, job=f"classify {path_name(table.name) if isinstance(table, Path) else name}"),
        source=Source(name, lambda: sent),
        finish=once_ended(finish),
        plan_name=plan_name,
        output=out,
    )


def _label_arguments(labels: Labels | None, file: Path | None, discover: int | None) -> dict[str, Any]:
    match labels, file, discover:
        case None, None, int():
            return {"discover": discover}
        case None, Path() as path, None:
            return {"labels": read_labels(path)}
        case _, None, None if labels is not None:
            return {"labels": labels_in(labels)}
    raise InputError("BAD_USAGE", "give one of --labels, --labels-file and --discover")


def _read(table: Path | Table, sheet: str | None) -> tuple[str, Grid]:
    if isinstance(table, Path):
        return path_name(table), read_grid(table, sheet)
    if sheet:
        raise InputError("BAD_USAGE", "--sheet is for an .xlsx file")
    if twice := [column for column, times in Counter(table.columns).items() if times > 1]:
        raise InputError("BAD_TABLE", f"two columns are both named {twice[0][:60]!r}. Rename one")
    for number, row in enumerate(table.rows, 1):
        if len(row) != len(table.columns):
            raise InputError("BAD_TABLE", f"row {number} does not have one cell for each column")
    cells = [[None if _is_missing(cell) else cell for cell in row] for row in table.rows]
    return "rows", Grid(list(table.columns), cells, dict(table.skipped))


def _is_missing(cell: Any) -> bool:
    """A data frame's NaN and NaT differ from themselves, and its NA can't even say whether it does."""
    try:
        return bool(cell != cell)
    except TypeError:
        return True
    except ValueError:  # An array.
        return False


def _save_labels(out: Path, labels: dict[str, str]) -> Path:
    """Beside the output, and never over a file that the user may have edited."""
    text = labels_text(labels)
    paths = (out.with_name(f"{out.stem}.labels{f'-{n}' * (n > 1)}.txt") for n in count(1))
    data = text.encode(errors="replace")
    path = next(path for path in paths if not path.exists() or (path.is_file() and path.read_bytes() == data))
    write_text(path, text)
    return path
