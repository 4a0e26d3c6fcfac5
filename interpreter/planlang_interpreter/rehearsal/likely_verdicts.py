"""The verdicts that a rehearsal's skeptics make up. Those on one finding tend to agree, as real ones do."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from planlang_interpreter.rehearsal.model_stats import blend
from planlang_interpreter.rehearsal.stand_in import StandIn
from planlang_interpreter.words.files.places import FindingDict, place_key

# The priors, which count as this many findings.
_USUAL_SHARE_REAL, _USUAL_CORRELATION, _PRIOR_FINDINGS = 0.6, 0.7, 4


class _Skeptic:
    """How one model judges."""

    def __init__(self, facts: list[Any]) -> None:
        votes: dict[str, list[bool]] = {}
        for finding, real in (verdict for verdicts in facts for verdict in verdicts):
            votes.setdefault(finding, []).append(real)
        shares = [sum(said) / len(said) for said in votes.values()]
        self.share = blend(sum(shares), len(shares), _USUAL_SHARE_REAL, _PRIOR_FINDINGS)
        splits = [
            said.count(True) * said.count(False) / (len(said) * (len(said) - 1))
            for said in votes.values()
            if len(said) > 1
        ]
        by_chance = self.share * (1 - self.share)
        apart = blend(sum(splits) / by_chance, len(splits), 1 - _USUAL_CORRELATION, _PRIOR_FINDINGS)
        self.correlation = max(1 - apart, 0)

    def chance(self, real: int, votes: int) -> float:
        """Of a real verdict, after `real` of `votes` on the same finding."""
        return blend(real * self.correlation, votes * self.correlation, self.share, 1 - self.correlation)


class _Votes(Counter[tuple[str, bool]]):
    """The rehearsal's verdicts so far, by place."""


def likely_verdicts(stand_in: StandIn, findings: Sequence[FindingDict]) -> dict[str, Any]:
    state, skeptic = stand_in.state, stand_in.stats.fitted(_Skeptic)
    votes, verdicts = state.memory(_Votes), []
    for number, place in enumerate(map(place_key, findings), 1):
        yes, no = votes[place, True], votes[place, False]
        chance = skeptic.chance(yes, yes + no) * (1 - stand_in.stats.failures)
        real = state.largest or bool(state.draws.whole(f"real after {yes} to {no}", chance))
        votes[place, real] += 1
        verdicts.append({"report": number, "reason": stand_in.text(240, "reason"), "real": real})
    return {"verdicts": verdicts}
