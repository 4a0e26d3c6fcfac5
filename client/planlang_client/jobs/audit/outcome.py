"""What `audit` reads, and what it leaves for continuous integration: reports, and its exit code."""

import json
from argparse import Namespace
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from planlang_client._connection import services
from planlang_client._connection.types import Result, Run
from planlang_client.errors import InputError
from planlang_client.files.atomic import check_writable, replacing
from planlang_client.files.folder import Work, read_folder, without
from planlang_client.files.text import path_name
from planlang_client.jobs.audit.baseline import read_baseline
from planlang_client.jobs.audit.changes import GitHistory
from planlang_client.jobs.audit.findings import Repository, against, audit_of
from planlang_client.jobs.audit.markdown import audit_markdown
from planlang_client.jobs.audit.rendering import Audit, audit_record, change_lines, verdict_lines
from planlang_client.jobs.audit.sarif import sarif_log
from planlang_client.reports.quote import work_lines
from planlang_client.reports.records import run_record
from planlang_client.reports.runs import ENDED
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.outcome import print_result, tell_status
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import Session

_NO_RUN = {"run_id": None, "status": "completed", "agents": 0, "calls": 0, "cached": 0, "spent": 0}


class Auditing:
    """Making one refuses whatever would otherwise fail only after money was spent."""

    def __init__(self, options: Namespace, screen: Screen) -> None:
        self._options, self._screen = options, screen
        self._strict = bool(options.sarif or options.markdown or options.baseline or options.fail_on)
        if options.detach and self._strict:
            raise InputError(
                "BAD_USAGE", "--detach can't go with --sarif, --markdown, --baseline or --fail-on"
            )
        self._files = [path for path in (options.sarif, options.markdown, options.baseline) if path]
        for path in filter(None, (options.sarif, options.markdown)):
            check_writable(path)
        self._baseline = read_baseline(options.baseline) if options.baseline else None
        self._history = GitHistory(options.work, options.since) if options.since else None
        self._audit: Audit | None = None

    @cached_property
    def work(self) -> Work:
        options = self._options
        own = dict.fromkeys(self._files, "a report of an audit")
        if not options.server:
            own[services.users_home()] = "planlang's home"
        work = without(read_folder(options.work, runnable=options.allow_exec), options.work, own)
        if not self._history:
            return work
        self._screen.tell(change_lines(self._history.changes))
        return self._history.narrowed(work, runnable=options.allow_exec)

    def finish(self, session: Session, run: Run) -> None:
        screen = session.screen
        printed = not screen.as_json and run.status in ENDED
        result = print_result(session, run) if printed else session.client.get_result(run.id)
        audit = self._judge(run, result)
        if screen.as_json:
            screen.record(run_record(run, result) | {"audit": audit_record(audit)})
        if run.status == "completed" and result.coverage.get("state") != "tracked":
            screen.tell(
                ["warning: the plan gave no file to `scan` or `examine`, so none is known to be read."]
            )
        tell_status(session, run, result)
        self._leave(audit)

    def finish_without_a_run(self) -> Exit:
        audit = self._judge(None, None)
        self._screen.tell(work_lines(self.work, path_name(self._options.work)))
        said = f"Nothing to audit: no file that can be read has changed since {self._options.since}."
        self._screen.result(_NO_RUN | {"audit": audit_record(audit)}, [said])
        if not self._options.dry_run:
            self._leave(audit)
        return Exit.DONE

    def exit(self, by_status: Exit) -> Exit:
        if self._audit and self._audit.failing:
            return Exit.REJECTED
        if self._audit and self._strict and by_status == Exit.DONE and not self._audit.complete:
            return Exit.PARTIAL
        return by_status

    def _judge(self, run: Run | None, result: Result | None) -> Audit:
        repository = Repository(self._options.work)
        audit = audit_of(run, result, self.work, repository)
        if audit.bugs and self._baseline is not None:
            audit = replace(audit, bugs=against(self._baseline, audit.bugs, repository))
        self._audit = replace(
            audit,
            changes=self._history.changes if self._history else None,
            has_baseline=self._baseline is not None,
            fail_on=self._options.fail_on,
        )
        return self._audit

    def _leave(self, audit: Audit) -> None:
        if self._options.sarif:
            self._write(self._options.sarif, json.dumps(sarif_log(audit), indent=2) + "\n")
        if self._options.markdown:
            self._write(self._options.markdown, audit_markdown(audit))
        if self._strict:
            self._screen.tell(verdict_lines(audit))

    def _write(self, path: Path, text: str) -> None:
        with replacing(path) as file:
            file.write(text.encode())
        self._screen.tell([f"Wrote {path_name(path)}."])
