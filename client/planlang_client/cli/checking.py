"""`check`. It starts no service and doesn't import gRPC, so that an editor can call it on every save."""

from argparse import Namespace
from dataclasses import asdict

from planlang.checker import check as check_plan
from planlang.context import Context
from planlang_client import services
from planlang_client.cli.exits import Exit
from planlang_client.cli.screen import Screen
from planlang_client.errors import InputError
from planlang_client.readers.text import path_name, read_text
from planlang_client.reports.diagnostics import diagnostic_lines
from planlang_client.reports.wording import count


def check(options: Namespace, screen: Screen) -> Exit:
    context = _context(options)
    outcome = Exit.DONE
    for path in options.plans:
        name = path_name(path)
        try:
            source = read_text(path)
        except InputError as error:
            screen.error(error, path=name)
            outcome = Exit.BAD_INPUT
            continue
        checked = check_plan(source, context)
        severities = [found.severity for found in checked.diagnostics]
        counts = [count(severities.count(kind), kind) for kind in ("error", "warning") if kind in severities]
        screen.result(
            {"path": name, "ok": checked.ok, "diagnostics": [asdict(found) for found in checked.diagnostics]},
            [
                *diagnostic_lines(name, source, checked.diagnostics),
                f"{name}: {', '.join(['ok'] * checked.ok + counts)}",
            ],
        )
        outcome = max(outcome, Exit.DONE if checked.ok else Exit.REJECTED)
    return outcome


def _context(options: Namespace) -> Context:
    work = None
    if options.work:
        from planlang.work import Folder
        from planlang_client.readers.folder import read_folder

        work = Folder(dict(read_folder(options.work).files))
    if options.server:
        from planlang_client.sdk import Client

        with Client(options.server) as client:
            settings = client.describe().settings
        roles, lines, characters = (
            tuple(settings.models),
            settings.max_plan_lines,
            settings.max_plan_characters,
        )
    else:
        config = services.read_config(options.config)
        roles, lines, characters = tuple(config.roles), config.max_plan_lines, config.max_plan_characters
    return Context(
        work=work,
        work_known=work is not None,
        roles=roles or None,
        args=dict(options.arg) or None,
        max_lines=lines,
        max_characters=characters,
    )
