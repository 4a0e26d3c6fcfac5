"""Chooses the bugs: first a file, evenly over the files' lengths, and then an edit."""

import random
from collections import Counter
from collections.abc import Sequence

from planlang_bench.building.edits import OPERATORS
from planlang_bench.building.proof import Proven, Prover
from planlang_bench.building.survey import OnProgress


def choose_bugs(
    paths: Sequence[str], count: int, prover: Prover, dice: random.Random, progress: OnProgress
) -> dict[str, Proven]:
    """`paths` go from the shortest file to the longest. There are fewer bugs only if no more are proven."""
    wanted = Counter((dice.sample(OPERATORS, len(OPERATORS)) * count)[:count])
    offered = Counter(operator for path in paths for operator in prover.edits[path])
    bugs: dict[str, Proven] = {}

    def nearest_bug(rank: float, operators: Sequence[str]) -> Proven | None:
        order = sorted(range(len(paths)), key=lambda other: abs(other + 0.5 - rank))
        free = (paths[other] for other in order if paths[other] not in bugs)
        return next(filter(None, (prover.bug(path, kind) for path in free for kind in operators)), None)

    # One rank from each of `count` equal bands of length.
    ranks = [(band + dice.random()) * len(paths) / count for band in range(count)]
    for rank in dice.sample(ranks, count):
        # Scarce kinds go first, or the last bands would be left with those that their files lack.
        due = sorted(+wanted, key=lambda operator: offered[operator] / wanted[operator])
        stand_ins = sorted(OPERATORS, key=lambda operator: -wanted[operator])
        bug = nearest_bug(rank, due) or nearest_bug(rank, stand_ins)
        if bug is None:
            break
        bugs[bug.path] = bug
        wanted[bug.edit.operator] -= 1
        progress("Proving bugs", len(bugs), count)
    return bugs
