"""Two models as figures, from Fareed Khan's study "Dynamic Workflow Agents" (2026) or fitted to its records.

They are never adjusted to suit a plan. `ASSUMPTIONS` lists what the study gives no basis for.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

STUDY_TOKENS, STUDY_DECOYS = 1_350_000, 300
CHARACTERS_PER_TOKEN = 2.45

ASSUMPTIONS = (
    "A shard below 20,000 tokens is read as well as one of 20,000, and no better.",
    "What helps a scan to find bugs raises its false findings alike. They grow with the amount of code.",
    "Lenses, evidence and the judge's role change nothing, and a finding's confidence is noise.",
    "Votes on a true bug are as correlated as those on a false place.",
    "A lone agent (A, A2) reads one random file a turn, and quits at a rate set by the study's costs.",
    "B's lead hands out every shard once, and keeps every finding.",
    "D's lead always writes the same model-written plan, so D says nothing about planning.",
)


@dataclass(frozen=True, kw_only=True)
class Profile:
    usual_shard: int
    """The size at which the two eases were measured."""
    bug_ease: tuple[float, float]
    """The Beta distribution of a bug's own chance of being found in a pass."""
    decoy_ease: tuple[float, float]
    recall_by_shard: Mapping[int, float]
    recall_by_quarter: tuple[float, float, float, float]
    true_positive_rate: float
    false_places_by_votes: tuple[int, ...]
    """How many got 0 to 5 real votes of 5."""
    output_tokens: Mapping[str, int]
    repair_rate: float
    quit_rate: float
    """A lone agent's chance of stopping, at each turn. Assumed."""
    unit: str
    worker_prices: Mapping[str, float]
    lead_prices: Mapping[str, float]
    run_budget: Decimal


# Assumed: one to five, at a level at which design C costs about the study's 118 cents.
_TOKEN_PRICES = {"price_per_million_input": 15, "price_per_million_output": 75}

PROFILES = {
    "qwen": Profile(
        usual_shard=100_000,
        bug_ease=(0.24, 1.11),
        decoy_ease=(0.34, 16.2),
        recall_by_shard={20_000: 0.375, 40_000: 0.236, 60_000: 0.194, 100_000: 0.181},
        recall_by_quarter=(0.39, 0.21, 0.20, 0.20),
        true_positive_rate=0.94,
        false_places_by_votes=(10, 2, 1, 1, 1, 3),
        output_tokens={"scan": 218, "check": 6375, "report": 6448},
        repair_rate=0.044,
        quit_rate=1 / 500,
        unit="credits",
        worker_prices={"price_per_call": 0.2},
        lead_prices={"price_per_call": 0.5},
        run_budget=Decimal(150),
    ),
    "claude": Profile(
        usual_shard=40_000,
        bug_ease=(0.39, 0.18),
        decoy_ease=(0.22, 2.2),
        recall_by_shard={20_000: 0.736, 40_000: 0.653, 60_000: 0.625, 100_000: 0.556},
        recall_by_quarter=(0.65, 0.73, 0.63, 0.79),
        true_positive_rate=0.93,
        false_places_by_votes=(22, 0, 0, 5, 1, 30),
        output_tokens={"scan": 5674, "check": 667, "report": 2621},
        repair_rate=0.039,
        quit_rate=1 / 10,
        unit="cents",
        worker_prices=_TOKEN_PRICES,
        lead_prices=_TOKEN_PRICES,
        run_budget=Decimal(400),
    ),
}
