"""What a comparison has measured of each alias's model, in a sentence for the lead's fact sheet."""

from collections.abc import Mapping
from statistics import fmean

from planlang.work import Folder
from planlang.work.tokens import tokens_in
from planlang_bench.comparing.catalogue import SWEPT_SIZES, swept
from planlang_bench.comparing.runner import Comparison, Measured
from planlang_bench.key import Key
from planlang_client.reports.wording import count


def measured_facts(comparison: Comparison, key: Key, files: Mapping[str, str]) -> dict[str, str]:
    """By alias. Only runs in which nothing failed are used."""

    def whole(name: str) -> dict[int, Measured]:
        return {n: measured for n, measured in comparison.runs.get(name, {}).items() if not measured.problem}

    def recalls(title: str, designs: dict[str, str]) -> list[str]:
        figures = [
            f"{fmean(measured.score.recall for measured in runs.values()):.2f} {words}"
            for name, words in designs.items()
            if (runs := whole(name))
        ]
        return [f"{title} {', '.join(figures)}"] if figures else []

    scans = recalls("one checked pass had a recall of", {swept(n): f"at shards({n})" for n in SWEPT_SIZES})
    size = next((d.args["shard_tokens"] for d in comparison.designs if d.name == "C"), None)
    if size:
        scans += recalls(f"at shards({size}), recall was", {"C": "in 3 passes", "two-rounds": "in 6"})

    checks = []
    raw, judged = whole("no-skeptics"), whole("one-skeptic")
    pairs = [(raw[n].score, judged[n].score) for n in raw if n in judged]
    true, false = sum(len(before.found) for before, _ in pairs), sum(len(before.false) for before, _ in pairs)
    if true and false:
        kept = sum(len(after.found) for _, after in pairs), sum(len(after.false) for _, after in pairs)
        checks.append(f"one skeptic upheld {kept[0]} of {true} true findings, and {kept[1]} of {false} false")

    tokens = tokens_in(sum(map(Folder(files).size, files)))
    ground = f"on {count(len(key.bugs), 'planted bug')} in {tokens:,} tokens"
    return {
        alias: f"{ground}, {'; '.join(said)}"
        for alias, said in (("worker", scans), ("judge", checks))
        if said
    }
