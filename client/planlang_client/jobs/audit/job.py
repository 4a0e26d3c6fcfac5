"""Finding bugs in a folder of source code."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from planlang_client._connection.types import Order, Result, Run
from planlang_client.errors import InputError
from planlang_client.files.atomic import check_writable, write_text
from planlang_client.files.folder import Work, check_size, read_folder, without
from planlang_client.files.repository import Repository
from planlang_client.files.text import path_name
from planlang_client.files.upload_limit import UploadLimit
from planlang_client.jobs.audit.baseline import read_baseline
from planlang_client.jobs.audit.changes import GitHistory
from planlang_client.jobs.audit.findings import against, audit_of
from planlang_client.jobs.audit.markdown import audit_markdown
from planlang_client.jobs.audit.rendering import change_lines
from planlang_client.jobs.audit.result import Audit
from planlang_client.jobs.audit.sarif import sarif_log
from planlang_client.jobs.orders import chosen_plan
from planlang_client.jobs.parameters import typed_arguments
from planlang_client.jobs.saved import saved_plan
from planlang_client.reports.quote import work_lines
from planlang_client.running.job import Job, Source


def audit_job(
    path: Path,
    *,
    plan: Path | Literal["builtin"] | None = None,
    args: Mapping[str, Any] | None = None,
    replan: bool = False,
    since: str | None = None,
    baseline: Path | None = None,
    fail_on: str | None = None,
    sarif: Path | None = None,
    markdown: Path | None = None,
    allow_exec: bool = False,
    allow_unconfined: bool = False,
    home: Path | None = None,
    limit: UploadLimit | None = None,
) -> Job[Audit]:
    """`home` is planlang's own, which is no part of the work even if it lies inside."""
    if replan and since:
        raise InputError("BAD_USAGE", "--since runs the built-in plan or that of --plan: leave out --replan")
    if replan and plan:
        raise InputError("BAD_USAGE", "--replan is for the lead's plan: leave out --plan")
    # A plan that the lead sized for one change would be kept, and would not fit the next.
    source, plan_name = (
        chosen_plan("audit", None if plan == "builtin" else plan) if plan or since else ("", "plan")
    )
    if args and not source:
        raise InputError("BAD_USAGE", "--arg is for a saved plan: add --plan builtin, or name a plan's file")
    order = Order(
        plan=source,
        replan=replan,
        args=typed_arguments(source, args or {}),
        allow_exec=allow_exec,
        allow_unconfined=allow_unconfined,
    )
    for report in filter(None, (sarif, markdown)):
        check_writable(report)
    known = read_baseline(baseline) if baseline else None
    history = GitHistory(path, since) if since else None

    @cache
    def work() -> Work:
        own = dict.fromkeys(filter(None, (sarif, markdown, baseline)), "a report of an audit")
        own |= {home: "planlang's home"} if home else {}
        # Code that is run sees the unchanged files too, so then they are sent.
        only = history.differs if history and not allow_exec else lambda _: True
        check_size(path, limit, runnable=allow_exec, own=own, only=only)
        whole = without(read_folder(path, runnable=allow_exec), path, own)
        return history.narrowed(whole, runnable=allow_exec) if history else whole

    def finish(run: Run | None, result: Result | None, write: bool = True) -> Audit:
        repository = Repository(path)
        audit = audit_of(run, result, work(), repository)
        if audit.findings and known is not None:
            audit = replace(audit, findings=against(known, audit.findings, repository))
        changes = history.changes if history else None
        audit = replace(audit, changes=changes, has_baseline=known is not None, fail_on=fail_on)
        if sarif and write:
            write_text(sarif, json.dumps(sarif_log(audit), indent=2) + "\n")
        if markdown and write:
            write_text(markdown, audit_markdown(audit))
        return audit

    job = Job(
        order=audit_order(order, path),
        source=Source.at(path, lambda _: work()),
        finish=finish,
        plan_name=plan_name,
        notices=list(change_lines(history.changes)) if history else (),
        output=sarif or markdown,
    )
    if history and not work().files:
        notices = [*job.notices, *work_lines(work(), path_name(path))]
        return replace(job, notices=notices, without_a_run=lambda write: finish(None, None, write))
    return job


def audit_order(order: Order, folder: Path) -> Order:
    """`order` as an audit of `folder`. Unless it has a plan, the lead writes one."""
    return replace(
        order,
        job=files(__package__).joinpath("audit.txt").read_text(encoding="utf-8"),
        project=path_name(folder.resolve()),
        fallback_plan="" if order.plan else saved_plan("audit"),
    )
