"""Any job in plain words, for which the lead writes the plan."""

from collections.abc import Mapping
from functools import partial
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from planlang_client._connection.types import Order, Result, Run
from planlang_client.files.atomic import check_writable, write_text
from planlang_client.files.folder import Work
from planlang_client.files.table import Table
from planlang_client.files.text import path_name
from planlang_client.files.upload_limit import UploadLimit
from planlang_client.files.work import read_work
from planlang_client.running.job import Job, JobResult, Source, plain_result


def do_job(
    job: str,
    *,
    work: Path | Work | Table | None = None,
    args: Mapping[str, Any] | None = None,
    replan: bool = False,
    save_plan: Path | None = None,
    limit: UploadLimit | None = None,
) -> Job[JobResult]:
    def finish(run: Run, result: Result) -> JobResult | None:
        # A plan that was refused or held is saved too: it is the one that a person wants to read and change.
        if save_plan and run.quote and run.quote.plan:
            write_text(save_plan, run.quote.plan)
        return plain_result(run, result)

    if save_plan:
        check_writable(save_plan)
    source, project = None, ""
    if isinstance(work, Path):
        source, project = Source.at(work, partial(read_work, limit=limit)), path_name(work.resolve())
    elif work:
        source = Source("rows" if isinstance(work, Table) else "files", lambda: work)
    advised = Template(files(__package__).joinpath("do.txt").read_text(encoding="utf-8"))
    order = Order(job=advised.substitute(job=job), project=project, args=args or {}, replan=replan)
    return Job(order=order, source=source, finish=finish)
