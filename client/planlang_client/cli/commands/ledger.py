"""`ledger stats`, `export`, `import` and `prune`."""

from argparse import Namespace
from dataclasses import asdict

from planlang_client.files.atomic import replacing
from planlang_client.files.text import path_name, read_checked
from planlang_client.files.upload_limit import UploadLimit
from planlang_client.reports.lines import line, table
from planlang_client.reports.wording import count, money
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.screen import Screen
from planlang_client.terminal.session import connect


def stats(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=False) as session:
        held = session.client.ledger_stats()
    spent = ", ".join(money(amount, unit) for unit, amount in held.spent.items()) or "nothing"
    size = f"{held.store_bytes / 1e6:,.1f} MB"
    lines = [line(f"{count(held.answers, 'answer')} and {count(held.runs, 'run')} in {size}; spent {spent}")]
    if held.models:
        rows = (
            (m.name, m.endpoint, f"{m.answers:,}", f"{m.input_tokens:,}", f"{m.output_tokens:,}")
            for m in held.models
        )
        lines += table(("model", "endpoint", "answers", "tokens in", "tokens out"), rows)
    screen.result(asdict(held), lines)
    return Exit.DONE


def export(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=False) as session, replacing(options.file, mode=0o600) as file:
        size = sum(map(file.write, session.client.export_ledger(options.run)))
    name = path_name(options.file)
    screen.result({"path": name, "bytes": size}, [f"Wrote {name} ({count(size, 'byte')})."])
    return Exit.DONE


def load(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=False) as session:
        limit = UploadLimit(lambda: session.client.describe().settings.max_upload_mb)
        advice = "Export one run at a time, with --run"
        recording = read_checked(
            options.file, lambda size: limit.check(size, f"the recording {options.file}", advice)
        )
        imported = session.client.import_ledger(recording)
    said = f"Added {count(imported.added, 'answer')}. The ledger already held {imported.already_held:,}."
    screen.result(asdict(imported), [said])
    return Exit.DONE


def prune(options: Namespace, screen: Screen) -> Exit:
    with connect(options, screen, spends=False) as session:
        pruned = session.client.prune_ledger(options.older_than, dry_run=options.dry_run)
    said = (
        f"{'Would remove' if options.dry_run else 'Removed'} {count(pruned.runs, 'run')}, "
        f"{count(pruned.answers, 'answer')} and {count(pruned.works, 'work')} "
        f"older than {count(options.older_than, 'day')}."
    )
    screen.result({**asdict(pruned), "dry_run": options.dry_run}, [said])
    return Exit.DONE
