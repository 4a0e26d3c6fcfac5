"""Holding every document against every check."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from planlang_client._connection.types import Result, Run
from planlang_client.files.documents import read_documents
from planlang_client.files.table_writer import check_table_path, write_table
from planlang_client.files.text import path_name
from planlang_client.files.upload_limit import UploadLimit
from planlang_client.jobs.orders import chosen_plan, job_order
from planlang_client.jobs.review.checklist import checklist_of, read_checklist
from planlang_client.jobs.review.matrix import matrix
from planlang_client.jobs.review.rendering import checklist_lines
from planlang_client.jobs.review.result import COLUMNS, Review
from planlang_client.reports.lines import paths_by_reason
from planlang_client.running.job import Job, Source, once_ended


def review_job(
    path: Path,
    *,
    checklist: Path | Sequence[str],
    out: Path | None = None,
    plan: Path | None = None,
    args: Mapping[str, Any] | None = None,
    limit: UploadLimit | None = None,
) -> Job[Review]:
    own: dict[Path, str] = {}
    if out:
        check_table_path(out)
        own[out] = "the output"
    if isinstance(checklist, Path):
        listed, name = read_checklist(checklist), path_name(checklist)
        own[checklist] = "the checklist"
    else:
        listed, name = checklist_of(checklist), "as given"
    documents, (source, plan_name) = read_documents(path, own, limit), chosen_plan("review", plan)
    order = job_order("review", source, {"checks": listed.checks, "gaps": documents.gaps}, args)

    def finish(run: Run, result: Result) -> Review:
        cells = matrix(documents, listed.checks, result)
        review = Review(run=run, result=result, checks=list(listed.checks), cells=cells)
        if out:
            write_table(out, COLUMNS, (list(row.values()) for row in review.rows))
        return review

    in_part = {document: f"read in part ({gap})" for document, gap in documents.gaps.items()}
    return Job(
        order=replace(order, project=path_name(path.resolve())),
        source=Source(path_name(path), lambda: documents.work),
        finish=once_ended(finish),
        plan_name=plan_name,
        notices=[*checklist_lines(listed, name), *paths_by_reason(in_part, "yellow")],
        output=out,
    )
