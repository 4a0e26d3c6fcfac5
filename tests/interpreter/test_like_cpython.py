from pathlib import Path

import pytest

from planlang.checker import check
from planlang.context import Context
from planlang.work import Folder
from tests.support.oracle import Oracle, without_sources
from tests.support.works import source_files

ROOT = Path(__file__).parents[2]
FILES = source_files()
PLANS = [
    path
    for path in [*sorted((ROOT / "tests/plans/valid").glob("*.plan")), *ROOT.glob("client/*/jobs/*.plan")]
    if check(path.read_text(), Context(work=Folder(FILES), work_known=True)).ok
]


def test_most_sample_plans_are_compared():
    assert len(PLANS) >= 20


@pytest.mark.parametrize("path", PLANS, ids=lambda path: path.stem)
def test_result_and_workers_equal_cpythons(studio, path):
    oracle = Oracle(FILES, budget=150)
    expected = oracle.run(path.read_text())

    ended = studio.run(path.read_text(), files=FILES, budget=150)

    assert ended.run.status == "completed", ended.run.message
    assert without_sources(ended.value) == expected
    assert ended.run.usage.agents == oracle.agents
