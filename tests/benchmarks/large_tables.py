"""`planlang classify` on large tables, against a simulated model that drops, repeats and shuffles ids.

python -m tests.benchmarks.large_tables [ROWS...]
"""

import csv
import resource
import sys
import tempfile
import time
from pathlib import Path

from tests.support.cli import Cli, priced_config
from tests.support.endpoint import Endpoint
from tests.support.labelling import LABELS, label_of, muddled, ticket_rows

ADDED = 200


def classify(cli, endpoint, rows):
    """Runs the command and holds its output to the rows. Gives the run, and how many rows were sent."""
    with (cli.folder / "in.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["id", "text"], *rows])
    endpoint.answer = model = muddled()
    options = ("--text", "text", "--labels", ",".join(LABELS), "--out", "out.csv", "--budget", 10**6)
    done = cli.finish(cli.start("classify", "in.csv", *options, "--yes", "--json"), seconds=3000)
    endpoint.requests.clear()
    assert done.code == 0, done.err
    with (cli.folder / "out.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file))[1:] == [[*row, label_of(row[1]), "ok"] for row in rows]
    return done.record, len(model.seen)


def with_added(rows):
    """With new rows spread evenly among them."""
    grown, step = list(rows), len(rows) // ADDED
    for number, row in enumerate(ticket_rows(ADDED, first=len(rows))):
        grown.insert(number * (step + 1), row)
    return grown


def main(sizes):
    print("rows, seconds, processor seconds, largest process in MB, calls; rows and calls paid after adding")
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder, Endpoint() as endpoint:
            cli, rows = (
                Cli(Path(folder), config=priced_config(endpoint.url, concurrency=16)),
                ticket_rows(size),
            )
            before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
            with cli.serving() as cli.server:
                run, _ = classify(cli, endpoint, rows)
            seconds, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
            used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
            cli.server = None
            again, sent = classify(cli, endpoint, with_added(rows))
        figures = (
            size,
            seconds,
            used,
            after.ru_maxrss / 1024,
            run["calls"],
            sent,
            again["calls"] - again["cached"],
        )
        print(*(f"{figure:,.0f}" for figure in figures), sep="\t", flush=True)


if __name__ == "__main__":
    main(sorted(map(int, sys.argv[1:])) or [10_000, 100_000])
