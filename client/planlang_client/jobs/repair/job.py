"""Mending broken tests on a scratch copy."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from planlang_client.errors import InputError
from planlang_client.files.folder import Work, check_size, read_folder
from planlang_client.files.text import path_name
from planlang_client.files.upload_limit import UploadLimit
from planlang_client.jobs.orders import chosen_plan, job_order
from planlang_client.jobs.repair.result import Repair
from planlang_client.running.job import Job, Source, once_ended


def repair_job(
    path: Path,
    *,
    test: str,
    allow_exec: bool,
    allow_unconfined: bool = False,
    plan: Path | None = None,
    args: Mapping[str, Any] | None = None,
    limit: UploadLimit | None = None,
) -> Job[Repair]:
    def read(folder: Path) -> Work:
        check_size(folder, limit, runnable=True)
        return read_folder(folder, runnable=True)

    if not allow_exec:
        raise InputError("EXEC_OFF", "`repair` runs the project's tests. To allow that, give --allow-exec")
    source, plan_name = chosen_plan("repair", plan)
    return Job(
        order=replace(
            job_order("repair", source, {}, args),
            project=path_name(path.resolve()),
            allow_exec=True,
            allow_unconfined=allow_unconfined,
            test_command=test,
        ),
        source=Source.at(path, read),
        finish=once_ended(lambda run, result: Repair(run=run, result=result)),
        plan_name=plan_name,
    )
