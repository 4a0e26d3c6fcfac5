"""One `serve` under load. `tests.benchmarks.load` prints the figures."""

import pytest

from tests.benchmarks.load import RUNAWAYS, at_once, in_a_row, served

LONG = [pytest.mark.slow, pytest.mark.timeout(1800)]
# The pool of connections to the endpoint may grow a little.
MOST_NEW_MB, MOST_NEW_FILES = 4, 16


@pytest.mark.parametrize(
    ("ordinary", "runaways", "more"),
    [
        pytest.param(3, ["processor"], 3, id="few"),
        pytest.param(46, list(RUNAWAYS), 500, id="many", marks=LONG),
    ],
)
def test_runaways_harm_no_other_run_and_runs_leave_nothing_behind(ordinary, runaways, more):
    with served(cpu_seconds=1 if ordinary < 10 else 5) as (client, processes, _):
        right, _ = at_once(client, range(ordinary), runaways)
        assert right == dict.fromkeys([*range(ordinary), *runaways], True)
        processes.wait_until_gone("sandbox")

        numbers, warm = range(ordinary, ordinary + more), max(more // 5, 1)
        before = in_a_row(client, processes, numbers[:warm])
        after = in_a_row(client, processes, numbers[warm:])
    for role, (mb, files) in before.items():
        assert after[role][0] <= mb + MOST_NEW_MB and after[role][1] <= files + MOST_NEW_FILES, (
            before,
            after,
        )
