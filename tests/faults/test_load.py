"""One `serve` under load. `tests.benchmarks.load` prints the figures."""

import pytest

from tests.benchmarks.load import RUNAWAYS, answer, at_once, fill_the_page_cache, in_a_row, served

# The pool of connections to the endpoint may grow a little.
MOST_NEW_MB, MOST_NEW_FILES = 4, 16


@pytest.mark.slow
def test_a_runaway_harms_no_other_run(harness):
    harness.endpoint.answer = answer
    right, _ = at_once(harness.client, range(3), ["processor"])
    assert right == dict.fromkeys([*range(3), "processor"], True)


@pytest.mark.long
@pytest.mark.timeout(3600)
def test_50_runs_at_once_all_end_and_500_in_a_row_leave_nothing_behind():
    ordinary = range(50 - len(RUNAWAYS))
    with served() as (client, processes, _):
        right, _ = at_once(client, ordinary, RUNAWAYS)
        assert right == dict.fromkeys([*ordinary, *RUNAWAYS], True)
        processes.wait_until_gone("sandbox")

        fill_the_page_cache(client)
        before = in_a_row(client, processes, range(50, 150))
        after = in_a_row(client, processes, range(150, 550))
    print(f"MB and open files after 100 runs: {before}; after 500: {after}")
    for kind, (mb, files) in before.items():
        assert after[kind][0] <= mb + MOST_NEW_MB and after[kind][1] <= files + MOST_NEW_FILES
