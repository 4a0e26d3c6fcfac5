"""The simulated model against the study's figures. The long test takes it through the real services."""

from statistics import fmean

import pytest

from planlang_bench.key import AUDITED, Key
from planlang_bench.simulation.chances import Chances
from planlang_bench.simulation.profiles import PROFILES
from planlang_client.sdk import read_folder
from tests.bench.libraries import paper_benchmark
from tests.support.cli import Cli, write_files

PASSES = (1, 3, 6, 9, 12)
CURVES = {"qwen": (13, 22, 27, 31, 35), "claude": (49, 56, 59, 61, 64)}
RECALL_OF_C = {"qwen": 0.30, "claude": 0.73}
FALSE_POSITIVE_RATES = {"qwen": 0.28, "claude": 0.57}


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = paper_benchmark(tmp_path_factory.mktemp("paper"), files=72, bugs=72, functions=2)
    return Key.read(folder), read_folder(folder / AUDITED).files


@pytest.fixture(scope="module", params=PROFILES)
def fitted(request, paper):
    key, files = paper
    chances = Chances(PROFILES[request.param], key, files)
    return request.param, chances, [chances.by_path[bug.path][0] for bug in key.bugs]


def found(chances, bugs, tokens, passes):
    """The expected number, with each bug as likely in any quarter of its shard."""
    quarters = [chances.attention(tokens, position) for position in (0.1, 0.3, 0.6, 0.9)]
    return sum(fmean(bug.chance(passes * attention) for attention in quarters) for bug in bugs)


def test_the_curve_over_passes_is_the_studys(fitted):
    name, chances, bugs = fitted
    curve = [found(chances, bugs, PROFILES[name].usual_shard, passes) for passes in PASSES]
    assert curve == pytest.approx(CURVES[name], abs=4)


def test_a_benchmark_has_the_easy_bugs_that_the_published_figures_rest_on(fitted):
    name, _, bugs = fitted
    easiest = sorted(range(len(bugs)), key=lambda number: -bugs[number].ease)[:3]
    assert easiest == {"qwen": [7, 27, 6], "claude": [49, 11, 19]}[name]


def test_small_shards_help_as_measured_and_no_further(fitted):
    name, chances, bugs = fitted
    for tokens, recall in PROFILES[name].recall_by_shard.items():
        assert found(chances, bugs, tokens, 1) / 72 == pytest.approx(recall, abs=0.04)
    assert found(chances, bugs, 2000, 1) == found(chances, bugs, 20_000, 1)


def test_votes_on_one_place_mostly_agree(fitted):
    name, chances, bugs = fitted
    assert chances.false_positive_rate == pytest.approx(FALSE_POSITIVE_RATES[name], abs=0.02)
    assert fmean(bug.credit for bug in bugs) == pytest.approx(PROFILES[name].true_positive_rate, abs=0.01)
    assert fmean((1 - bug.credit) ** 3 for bug in bugs) > 0.02, "independent votes would give 0.0003"


@pytest.mark.long
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("name", PROFILES)
def test_design_c_and_the_curve_come_out_as_published_over_http(tmp_path, name):
    paper_benchmark(tmp_path / "paper", files=600, bugs=72)
    size = PROFILES[name].usual_shard
    plan = "result = flatten(parallel([lambda p=p, n=n: scan(p, sample=n) for n in range({}) for p in {}]))"
    plans = {f"{n}.plan": plan.format(n, f"shards({size}, stable=False)") for n in PASSES}
    write_files(tmp_path, plans)
    cli, own = Cli(tmp_path), [f"--plan={path}" for path in plans]
    options = ("--simulate", name, "--designs=C", "--run-budget=900", "--json")
    record = cli.finish(cli.start("bench", "compare", "paper", *own, *options), seconds=1500).record
    c, *curve = (design["recall"] for design in record["designs"])
    assert c == pytest.approx(RECALL_OF_C[name], abs=0.05)
    assert [72 * recall for recall in curve] == pytest.approx(CURVES[name], abs=4)
