"""planlang beside its peers, in one run. A whole process includes start-up and shutdown.

uv run --group peers python -m tests.benchmarks.speed.peers [NAME...] [--calls 10000] [--rounds 3]
"""

import argparse
import shutil
from statistics import median

from tests.benchmarks.speed.endpoint import serving
from tests.benchmarks.speed.measure import measure

# With the share of the calls that each makes: Temporal allows 2,000 open activities, and both are slow.
CONTENDERS = {
    "planlang": ("ours", 1),
    "langgraph": ("langgraph_send", 1),
    "threads": ("plain_threads", 1),
    "dbos": ("dbos_steps", 0.1),
    "temporal": ("temporal_activities", 0.1),
    "aiohttp": ("bare_aiohttp", 1),
}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CONTENDERS))
    parser.add_argument("--calls", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.names) - CONTENDERS.keys():
        parser.error(f"no such contender: {', '.join(sorted(unknown))}")
    names = list(dict.fromkeys(["planlang", *(options.names or CONTENDERS)]))
    if "temporal" in names and not shutil.which("temporal"):
        print("Temporal is left out: its command line, `temporal`, is not on the PATH.")
        names.remove("temporal")

    rounds = {name: [] for name in names}
    with serving() as address:
        # In turns, so that a change in the machine's load falls on all alike.
        for _ in range(options.rounds):
            for name in names:
                module, share = CONTENDERS[name]
                calls = int(options.calls * share)
                used = measure(f"{__package__}.contenders.{module}:run", f"{address}/0/v1", calls)
                rates = calls / used.seconds, calls / used.value
                rounds[name].append((calls, *rates, 1000 * used.cpu_seconds / calls, used.peak_mb))

    figures = {name: [median(column) for column in zip(*rows, strict=True)] for name, rows in rounds.items()}
    print("Each figure is a median. In brackets is planlang's, divided by it.")
    print("Start-up weighs more on those that make fewer calls, so compare them from submit to result.")
    print("| | Calls | Calls/s, whole process | Calls/s, submit to result | CPU ms a call | Peak MB |")
    for name, (calls, *theirs) in figures.items():
        cells = (
            f"{other:,.{digits}f} ({ours / other:.2f})"
            for ours, other, digits in zip(figures["planlang"][1:], theirs, (0, 0, 2, 0), strict=True)
        )
        print(f"| {name} | {calls:,.0f} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
