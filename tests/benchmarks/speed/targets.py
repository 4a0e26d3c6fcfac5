"""planlang alone: slow endpoints, replays, large jobs, large stores and start-up.

uv run --group peers python -m tests.benchmarks.speed.targets [NAME...]
"""

import hashlib
import math
import sqlite3
import sys
import time
from contextlib import closing
from random import Random
from statistics import median

import psutil

from planlang.work.tokens import BYTES_PER_TOKEN
from planlang_client.sdk import Work
from planlang_kernel.home import Home
from planlang_kernel.store import ledger
from tests.benchmarks.speed.contenders.ours import ASKING, FAN_OUT, finished, services, timed
from tests.benchmarks.speed.endpoint import serving
from tests.benchmarks.speed.measure import measure
from tests.support.cli import Cli

CALLS = 10_000
STAGES = ASKING + 'items, stages = range(args["calls"]), [" a", " b", " c"]\n'
PIPELINE = STAGES + "result = pipeline(items, *[lambda _, n, s=s: ask(n, s) for s in stages])"
BARRIERS = STAGES + "result = [parallel([lambda n=n: ask(n, s) for n in items]) for s in stages][-1]"
PASSES = (
    "result = flatten(parallel([lambda p=p, n=n: scan(p, sample=n) for n in range(14) for p in shards()]))"
)


def shares(address, folder):
    """Where the job's time goes: before and after the gate, and by process."""

    def cpu():
        commands = {" ".join(child.cmdline()): child.cpu_times() for child in psutil.Process().children()}
        kernel, interpreter = (
            next(used for command, used in commands.items() if f"-m planlang_{name}" in command)
            for name in ("kernel", "interpreter")
        )
        return {
            "kernel": kernel.user + kernel.system,
            "interpreter": interpreter.user + interpreter.system,
            "sandboxes": interpreter.children_user + interpreter.children_system,
            "client": time.process_time(),
        }

    with services(f"{address}/0/v1", folder) as client:
        before, run = cpu(), finished(client, FAN_OUT, args={"calls": CALLS})
        used = {name: seconds - before[name] for name, seconds in cpu().items()}
        whole, running = _seconds_of(client, run)
    by_process = ", ".join(f"{name} {seconds / sum(used.values()):.0%}" for name, seconds in used.items())
    return f"{1 - running / whole:.0%} of the time is before the gate. CPU: {by_process}"


def latency(address, folder):
    ideal = math.ceil(CALLS / 128) * 0.2
    with services(f"{address}/200/v1", folder, at_once=128) as client:
        whole, running = _seconds_of(client, finished(client, FAN_OUT, args={"calls": CALLS}))
    return f"{running / ideal:.2f} times the ideal from the gate on, {whole / ideal:.2f} with the rehearsal"


def pipeline(address, folder):
    with services(f"{address}/varied/v1", folder, at_once=128) as client:
        flowing, barred = (
            timed(client, plan, 128, replicate=n) for n, plan in enumerate([PIPELINE, BARRIERS])
        )
    return f"{flowing / barred:.2f} times the time of barriers"


def replay(address, folder):
    with services(f"{address}/0/v1", folder) as client:
        paid = timed(client, FAN_OUT, CALLS)
        replayed = median(timed(client, FAN_OUT, CALLS, replay=True) for _ in range(3))
    return f"{CALLS / replayed:,.0f} answers a second, {paid / replayed:.1f} times the paid run's rate"


def passes(address, folder):
    random, words = Random(1), [f"name_{number}" for number in range(500)]
    lines = (" = ".join(random.choices(words, k=4)) + "\n" for _ in iter(int, 1))
    files, size = {}, 0
    while size < 1_350_000 * BYTES_PER_TOKEN:
        text = files[f"part{len(files) // 50}/file{len(files)}.py"] = "".join(next(lines) for _ in range(100))
        size += len(text)
    with services(f"{address}/0/v1", folder) as client:
        before = client.ledger_stats().store_bytes
        run = finished(client, PASSES, work_id=client.put_work(Work(files)))
        grown = client.ledger_stats().store_bytes - before
    return f"{run.usage.calls:,} scans add {grown / size:.1f} times the work's size, the work included"


def large_store(address, folder):
    def seconds():
        cli = Cli(folder, config=(folder / "planlang.toml").read_text())
        (folder / "one.plan").write_text('result = agent("Hello.")')
        commands = [["ledger", "stats"], ["runs"], ["run", "one.plan", "--yes"]]
        return [_median_seconds(cli, *command) for command in commands]

    services(f"{address}/0/v1", folder).close()
    empty = seconds()
    with closing(sqlite3.connect(Home(folder / "home").store)) as db, db:
        for number in range(1_000_000):
            key = hashlib.sha256(b"%d" % number).hexdigest()
            ledger.add(
                db,
                ledger.LedgerEntry(
                    key, "test", f"{address}/0/v1", "x" * 200, "stop", "", 500, 50, True, 2000
                ),
                0,
            )
    ratios = ", ".join(f"{full / bare:.2f}" for full, bare in zip(seconds(), empty, strict=True))
    return f"`ledger stats`, `runs` and a run take {ratios} times as long as with an empty store"


def start_up(address, folder):
    cli = Cli(folder)
    (folder / "audit.plan").write_text(cli("plans", "audit").out)
    check, demo = _median_seconds(cli, "check", "audit.plan"), _median_seconds(cli, "demo")
    return f"`check` takes {check:.2f} s, `demo` {demo:.2f} s"


def _seconds_of(client, run):
    """From its submission, and from its gate, to its end."""
    events = list(client.watch(run.id))
    gate = next(event.time for event in events if event.quote)
    return [(events[-1].time - start).total_seconds() for start in (run.created, gate)]


def _median_seconds(cli, *command):
    def once():
        start = time.perf_counter()
        ended = cli(*command)
        assert ended.code == 0, ended.err
        return time.perf_counter() - start

    return median(once() for _ in range(5))


def _tenfold(address):
    small, large = (
        measure(f"{__package__}.contenders.ours:run", f"{address}/0/v1", n) for n in (CALLS, 10 * CALLS)
    )
    return (
        f"a call takes {large.value / small.value / 10:.2f} times the time and "
        f"{large.cpu_seconds / small.cpu_seconds / 10:.2f} times the CPU; peak {large.peak_mb:,.0f} MB"
    )


def main(names):
    with serving() as address:
        for name in names or [
            "shares",
            "latency",
            "pipeline",
            "replay",
            "tenfold",
            "passes",
            "large_store",
            "start_up",
        ]:
            if name == "tenfold":
                print(f"{name}: {_tenfold(address)}", flush=True)
            else:
                used = measure(f"{__spec__.name}:{name}", address)
                print(f"{name}: {used.value}; peak {used.peak_mb:,.0f} MB", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
