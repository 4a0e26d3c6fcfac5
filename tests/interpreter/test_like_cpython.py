from pathlib import Path

import pytest

from tests.support.oracle import Oracle, without_sources
from tests.support.works import source_files, tickets

ROOT = Path(__file__).parents[2]
FILES, ROWS = source_files(), tickets()
SAMPLES = ROOT / "tests/plans/valid"
PLANS = [*sorted(SAMPLES.glob("*.plan")), ROOT / "client/planlang_client/jobs/audit.plan"]


def test_no_sample_plan_is_left_out():
    assert set(SAMPLES.iterdir()) <= set(PLANS)
    assert len(PLANS) > 30


@pytest.mark.parametrize("path", PLANS, ids=lambda path: path.stem)
def test_result_and_workers_equal_cpythons(studio, path):
    plan = path.read_text()
    work = {"rows": ROWS} if "# work: table" in plan else {"files": FILES}
    oracle = Oracle(FILES, budget=150, rows=ROWS)
    expected = oracle.run(plan)

    ended = studio.run(plan, budget=150, **work)

    # This one asks about the last 200 rows only.
    sampled = path.stem == "incident-hypotheses-deepening"
    assert ended.run.status == ("partial" if sampled else "completed"), ended.run.message
    assert not ended.result.failures
    assert without_sources(ended.value) == expected
    # This one asks three roles the same of each row. They are one model, so only the first starts workers.
    assert ended.run.usage.agents == (10 if path.stem == "tickets-regrade-doubtful" else oracle.agents)
