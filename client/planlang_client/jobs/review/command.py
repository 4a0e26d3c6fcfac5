"""`review`."""

from argparse import Namespace
from dataclasses import asdict, replace

from planlang_client._connection.types import Run
from planlang_client.files.documents import read_documents
from planlang_client.files.table_writer import check_table_path, write_table
from planlang_client.files.text import path_name
from planlang_client.jobs.orders import job_order
from planlang_client.jobs.review.checklist import read_checklist
from planlang_client.jobs.review.matrix import matrix
from planlang_client.jobs.review.rendering import COLUMNS, Cell, checklist_lines, review_lines, row_of
from planlang_client.reports.lines import line, paths_by_reason
from planlang_client.reports.records import run_record
from planlang_client.reports.result import gap_lines
from planlang_client.reports.runs import ENDED
from planlang_client.reports.wording import count
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.outcome import conclude, tell_status
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import Session
from planlang_client.terminal.starting import start


def review(options: Namespace, screen: Screen) -> Exit:
    check_table_path(options.out)
    checklist = read_checklist(options.checklist)
    screen.tell(checklist_lines(checklist, path_name(options.checklist)))
    documents = read_documents(options.work, {options.checklist: "the checklist", options.out: "the output"})
    in_part = {name: f"read in part ({gap})" for name, gap in documents.gaps.items()}
    screen.tell(paths_by_reason(in_part, "yellow"))
    order, plan_path = job_order(options, "review", {"checks": checklist.checks, "gaps": documents.gaps})
    cells: list[Cell] = []

    def finish(session: Session, run: Run) -> None:
        if run.status not in ENDED:
            return conclude(session, run)
        result = session.client.get_result(run.id)
        cells.extend(matrix(documents, checklist.checks, result))
        write_table(options.out, COLUMNS, (row_of(cell, run.id) for cell in cells))
        screen.result(
            run_record(run, result) | {"cells": [asdict(cell) for cell in cells]},
            [*review_lines(cells, checklist.checks), *gap_lines(result)],
        )
        screen.tell([line(), f"Wrote {path_name(options.out)}: {count(len(cells), 'row')}."])
        return tell_status(session, run, result)

    outcome = start(
        options,
        screen,
        replace(order, project=path_name(options.work.resolve())),
        plan_path,
        lambda _: documents.work,
        dry_run=options.dry_run,
        finish=finish,
        output=options.out,
    )
    # A document that could not be uploaded is no part of the run, which may well be complete.
    return (
        Exit.PARTIAL if outcome == Exit.DONE and any(cell.verdict == "error" for cell in cells) else outcome
    )
