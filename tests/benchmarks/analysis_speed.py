"""How long check plus cost takes, warm: `uv run python -m tests.benchmarks.analysis_speed`."""

import statistics
import time
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from planlang.checker import check
from planlang.work import Folder
from tests.language.plans import SAMPLES, check_context, plans_in, read
from tests.support.works import source_files

PLAN = read(Path(__file__).parent / "eighty_lines.plan")
MILLIONS = {
    "one loop": 'result = [agent(f"{n}") for n in range(1000000)]',
    "two loops": 'result = [agent(f"{a} {b}") for a in range(1000) for b in range(1000)]',
    "three loops": 'r = range(100)\nresult = [agent(f"{a} {b} {c}") for a in r for b in r for c in r]',
}


def milliseconds(plan, context, repeats=7):
    """The median, after one call that warms the parser and the folder's sizes."""
    assert check(plan, context).ok
    times = []
    for _ in range(repeats):
        start = time.process_time()
        check(plan, context)
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times)


def over(files):
    return replace(check_context(PLAN), work=Folder(source_files(files)), budget=Decimal(files))


if __name__ == "__main__":
    thousand = over(1000)
    small, large = milliseconds(PLAN, thousand), milliseconds(PLAN, over(10_000))
    print(f"80 lines over 1,000 files: {small:.0f} ms; over 10,000: {large / small:.1f} times that")
    samples = [text for text in map(read, plans_in(SAMPLES / "valid")) if "# work: files" in text]
    times = sorted(milliseconds(text, thousand, repeats=3) for text in samples)
    print(f"samples over 1,000 files: median {statistics.median(times):.0f} ms, slowest {times[-1]:.0f} ms")
    for name, plan in MILLIONS.items():
        print(f"a million calls, {name}: {milliseconds(plan, check_context('# work: none'), 3):.0f} ms")
