"""One `planlang serve` under load, against a simulated model. It reads /proc, so it needs Linux.

python -m tests.benchmarks.load [--at-once 50] [--in-a-row 500]
"""

import argparse
import contextlib
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from random import Random
from statistics import median

from planlang_client.sdk import Client, Order, Work
from tests.faults.processes import watched
from tests.support import model
from tests.support.cli import Cli
from tests.support.endpoint import Endpoint
from tests.support.works import source_files

CONFIG = """
unit = "credits"
[endpoints.default]
base_url = "{url}"
describe_requests = true
[models.worker]
name = "simulated"
price_per_call = 0.2
[limits]
plan_cpu_seconds = 5
plan_memory_mb = 300
"""
ORDINARY = """
log("start")
found = flatten(parallel([lambda p=p: scan(p) for p in shards(2000)]))
schema = {"type": "integer", "maximum": 10 + args["n"]}
result = parallel([lambda k=k: agent(f"echo {args['n']}", sample=k, schema=schema) for k in range(10)])
"""
# Each with how it should stop.
RUNAWAYS = {
    "processor": ("sum(range(1000000 * 1000000))", "resource_limit"),
    "memory": ('["x" * 1000000 + str(n) for n in range(100000)]', "resource_limit"),
    "fan-out": ('parallel([lambda n=n: agent(f"flood {n}") for n in range(200000)])', "max_agents"),
    "log flood": ('len([log("x" * 200) for n in range(100000)])', "completed"),
}
SERVICES = ("kernel", "interpreter")


def answer(request):
    question = model.question_of(request)[0]
    if model.kind_of(request) == "scan":
        return model.answer(request)
    return question.removeprefix("echo ") if question.startswith("echo ") else "go"


@contextlib.contextmanager
def served():
    with (
        tempfile.TemporaryDirectory() as folder,
        watched(folder) as (processes, _),
        Endpoint(answer) as endpoint,
    ):
        cli = Cli(Path(folder), config=CONFIG.format(url=endpoint.url))
        with cli.serving() as address, Client(address) as client:
            yield client, processes, endpoint


def ordinary(client, number):
    """Runs a job with a work, a schema and questions of its own. Says whether it ended right."""
    work_id = client.put_work(Work(source_files(6, seed=number)))
    order = Order(plan=ORDINARY, work_id=work_id, args={"n": number}, budget=Decimal(100))
    run = client.wait(client.submit(order, approve=True).id)
    return run.status == "completed" and client.get_result(run.id).value == [number] * 10


def runaway(client, name):
    """Says whether it stopped as it should."""
    expression, reason = RUNAWAYS[name]
    # The rehearsal's stand-in never says "go", so this reaches the real run.
    order = Order(plan=f'result = {expression} if agent("{name}?") == "go" else 0', budget=Decimal(1000))
    return client.wait(client.submit(order, allow=300).id).stop_reason == reason


def at_once(client, numbers, runaways=()):
    """Whether each run ended right, and the seconds that the ordinary ones took."""

    def timed(number):
        start = time.monotonic()
        return ordinary(client, number), time.monotonic() - start

    with ThreadPoolExecutor(len(numbers) + len(runaways)) as pool:
        wild = {name: pool.submit(runaway, client, name) for name in runaways}
        right, seconds = zip(*pool.map(timed, numbers), strict=True)
    return dict(zip(numbers, right, strict=True)) | {
        name: run.result() for name, run in wild.items()
    }, seconds


def _report_at_once(count):
    with served() as (client, processes, _):
        for turn, runaways in enumerate([(), tuple(RUNAWAYS)]):
            numbers = range(turn * count, (turn + 1) * count - len(runaways))
            right, seconds = at_once(client, numbers, runaways)
            memory = ", ".join(f"{role} {processes.resident_mb(role):.0f} MB" for role in SERVICES)
            print(
                f"{count} at once, {len(runaways)} runaways: {Counter(right.values())[True]} ended right; "
                f"ordinary runs took {median(seconds):.1f} s (median), {max(seconds):.1f} s (most); {memory}",
                flush=True,
            )


def fill_the_page_cache(client):
    """SQLite's cache grows with the store, up to 32 MB. Until it is full, that would look like a leak."""
    random = Random(0)
    for _ in range(800):
        client.put_work(Work({"filler.txt": random.randbytes(50_000).hex()}))


def in_a_row(client, processes, numbers):
    """Runs them one by one. Gives each service's memory in MB and its open files afterwards."""
    for number in numbers:
        assert ordinary(client, number)
    return {role: (processes.resident_mb(role), processes.open_files(role)) for role in SERVICES}


def _report_in_a_row(count):
    step = max(count // 10, 1)
    with served() as (client, processes, _):
        fill_the_page_cache(client)
        for start in range(0, count, step):
            uses = in_a_row(client, processes, range(start, start + step))
            said = "; ".join(f"{role} {mb:.1f} MB, {files} files" for role, (mb, files) in uses.items())
            print(f"after {start + step} runs: {said}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--at-once", type=int, default=50)
    parser.add_argument("--in-a-row", type=int, default=500)
    options = parser.parse_args()
    if options.at_once:
        _report_at_once(options.at_once)
    if options.in_a_row:
        _report_in_a_row(options.in_a_row)


if __name__ == "__main__":
    main()
