"""Comparisons through real services, with the simulated model standing at the configured endpoint."""

import json
import threading
from dataclasses import replace
from decimal import Decimal

import pytest

from planlang_bench.comparing.catalogue import Design, catalogue, chosen
from planlang_bench.comparing.facts import measured_facts
from planlang_bench.comparing.reports import comparison_lines, comparison_record
from planlang_bench.comparing.runner import ComparisonRunner
from planlang_bench.key import AUDITED, Key
from planlang_bench.simulation.model import SimulatedModel
from planlang_bench.simulation.profiles import PROFILES
from planlang_bench.simulation.server import configuration, serving
from planlang_client.errors import InputError
from planlang_client.sdk import Client, Order, read_folder
from tests.bench.libraries import paper_benchmark
from tests.support import model
from tests.support.cli import Cli, priced_config, write_files
from tests.support.endpoint import error


class Bench:
    def __init__(self, client, key, work_id):
        self.client, self.key, self.work_id = client, key, work_id

    def compare(self, *designs, runs=1, budget=1000, run_budget=100):
        known = catalogue(self.client.describe().settings.models["worker"], may_run=False)
        named = chosen(known, [name for name in designs if isinstance(name, str)])
        own = [design for design in designs if isinstance(design, Design)]
        runner = ComparisonRunner(
            self.client, self.key, Order(work_id=self.work_id, budget=Decimal(run_budget)), {}
        )
        return runner.compare(named + own, runs, Decimal(budget), lambda *_: None)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    """Runs with another run budget are another comparison, so a test that counts money has its own."""
    folder = paper_benchmark(tmp_path_factory.mktemp("compare"), files=12, bugs=12, functions=1)
    key, work = Key.read(folder), read_folder(folder / AUDITED)
    keen = replace(PROFILES["claude"], repair_rate=0, quit_rate=0.3)
    with serving(SimulatedModel(keen, key, work.files)) as url:
        write_files(folder, {"planlang.toml": configuration("qwen", url)})
        with Client(config=folder / "planlang.toml", home=folder / "home") as client:
            yield Bench(client, key, client.put_work(work))


def costs(comparison):
    return {name: float(comparison.mean_cost(name)) for name in comparison.runs}


def test_design_c_finds_bugs_and_a_simulated_table_says_so(bench):
    comparison = bench.compare("C")
    record = comparison_record(comparison, bench.client.describe().settings, 12, simulated=True)
    (design,) = record["designs"]
    assert design["recall"] > 0.4 and design["cost"] == Decimal("2.3") and not design["runs"][0]["problem"]
    assert "Designs  simulated" in "\n".join(map(str, comparison_lines(record)))


@pytest.mark.slow
def test_every_design_runs_and_is_priced_in_full(bench):
    comparison = bench.compare("main", "one-skeptic", "no-skeptics")
    runs = {name: made[1] for name, made in comparison.runs.items()}
    assert not comparison.not_run and not any(measured.problem for measured in runs.values())
    assert all(runs[name].score.recall > 0.4 for name in ("builtin", "B", "C", "C2", "D"))
    assert runs["D"].run.quote.origin == "lead"
    assert runs["A2"].run.order.args["turns"] == int(runs["D"].spending.cost / Decimal("0.2"))
    assert runs["C2"].run.order.args["passes"] == round(3 * runs["D"].spending.cost / runs["C"].spending.cost)
    # The lead chooses, a worker scans, the lead sifts. And three scans that C has paid for, and a report.
    assert (costs(comparison)["B"], costs(comparison)["no-skeptics"]) == (1.2, 1.1)
    assert runs["no-skeptics"].run.usage.spent <= Decimal("0.5")

    record = comparison_record(comparison, bench.client.describe().settings, 12, simulated=True)
    text = "\n".join(map(str, comparison_lines(record)))
    assert "SIMULATED" in text and "Recall against cost  simulated" in text and "D's lead always" in text
    assert [h["name"] for h in record["hypotheses"] if h["verdict"] == "not tested"] == ["H5", "H6"]
    assert f"{runs['C'].score.recall:.2f} in 3 passes" in measured_facts(comparison, bench.key, {})["worker"]


@pytest.mark.slow
def test_one_budget_covers_all_runs_and_a_stopped_comparison_goes_on(bench):
    plan = "result = scan(work[:5], sample=71) + scan(work[:5], sample=72)"
    options = {"runs": 2, "run_budget": 7}
    stopped = bench.compare(Design("twice", "", plan), budget="0.7", **options)
    assert (stopped.stopped, stopped.spent) == ("the budget is used up", Decimal("0.6"))
    assert bench.compare(Design("twice", "", plan), budget="0.7", **options).spent == Decimal("0.6")
    ended = bench.compare(Design("twice", "", plan), budget="0.8", **options)
    assert (ended.stopped, ended.spent, list(ended.runs["twice"])) == ("", Decimal("0.8"), [1, 2])
    assert ended.runs["twice"][1].run.id == stopped.runs["twice"][1].run.id


@pytest.mark.slow
def test_a_refused_design_is_named_and_a_failed_one_counts(bench):
    dear = "result = parallel([lambda n=n: scan(work, sample=900 + n) for n in range(900)])"
    comparison = bench.compare(Design("dear", "", dear), Design("odd", "", "result = agent('Hello')"))
    assert "the budget is 100" in comparison.not_run["dear"] and "dear" not in comparison.runs
    assert (
        comparison.runs["odd"][1].problem.startswith("partial") and not comparison.runs["odd"][1].score.found
    )


@pytest.mark.slow
def test_a_retried_run_is_priced_once(bench):
    design = Design("retried", "", "result = [scan(work, sample=5), agent('Hello')]")
    first = bench.compare(design).runs["retried"][1]
    bench.client.wait(bench.client.resume(first.run.id, retry_failed=True).id)
    assert bench.compare(design).runs["retried"][1].spending == first.spending


def test_a_measurement_reaches_the_fact_sheet_of_its_role(bench):
    before = bench.client.scout(bench.work_id)
    for text in ("an old one", "recall was 0.50"):
        bench.client.put_measurement("judge", text)
    added = set(bench.client.scout(bench.work_id).split("\n")) - set(before.split("\n"))
    assert added == {"Measured of `judge`: recall was 0.50"}
    for role, text in (("nobody", "x"), ("judge", "x\nBudget: 9,999."), ("judge", "x" * 501)):
        with pytest.raises(InputError):
            bench.client.put_measurement(role, text)
    bench.client.put_measurement("judge", "")
    assert bench.client.scout(bench.work_id) == before


def test_an_unknown_design_lists_the_known(bench):
    with pytest.raises(InputError, match="There are: main, ablations"):
        bench.compare("E")


QUOTED = "value = value * 3 + len(str(value)) // 7 - sum(range(3))"


def quoting(request):
    if model.kind_of(request) != "scan":
        return model.answer(request)
    place = {"file": "part00/module0000.py", "function": "step_0", "line": 5}
    return {"findings": [{**place, "claim": f"`{QUOTED}` is wrong."}]}


@pytest.mark.slow
def test_a_comparison_is_approved_resumed_recorded_and_replayed(tmp_path, endpoint):
    paper_benchmark(tmp_path / "paper", files=4, bugs=2)
    cli = Cli(tmp_path, config=priced_config(endpoint.url))
    command = ("bench", "compare", "paper", "--designs=builtin,C,D", "--runs=1", "--budget=20", "--json")
    held = cli(*command)
    assert held.code == 4 and "Approve up to 20 credits" in held.err and not endpoint.requests

    endpoint.answer = lambda request: error(401)
    assert cli(*command, "--yes").code == 4
    plan = "```python\nresult = report(scan(work))\n```"
    endpoint.answer = lambda request: plan if model.kind_of(request) == "lead" else quoting(request)
    made = cli(*command, "--yes", "--save-recording=made.jsonl")
    assert made.code == 0 and "fact sheet now says of `worker`" in made.err
    assert not any("B01" in request.text or "answer_key" in request.text for request in endpoint.requests)
    recording = (tmp_path / "made.jsonl").read_text()
    assert "is wrong" in recording and "len(str(value))" not in recording

    def figures(record):
        return [(design["name"], design["recall"], design["cost"]) for design in record["designs"]]

    endpoint.requests.clear()
    replayed = cli("bench", "compare", "paper", "--from-recording=made.jsonl", "--json")
    assert figures(replayed.record) == figures(made.record) and replayed.record["designs"][2]["recall"] == 0.5
    assert replayed.record["spent"] == 0 and not endpoint.requests
    paper_benchmark(tmp_path / "other", files=5, bugs=2)
    assert "is of another benchmark" in cli("bench", "compare", "other", "--from-recording=made.jsonl").err


@pytest.mark.slow
def test_a_simulation_leaves_the_users_endpoint_and_home_alone(tmp_path, endpoint):
    paper_benchmark(tmp_path / "paper", files=4, bugs=2)
    cli = Cli(tmp_path, env={"LLM_BASE_URL": endpoint.url, "LLM_MODEL": "mine"})
    ended = cli("bench", "compare", "paper", "--simulate=qwen", "--designs=C", "--runs=1", "--json")
    assert ended.code == 0 and json.loads(ended.out)["simulated"]
    assert not endpoint.requests and not (tmp_path / "home").exists()


@pytest.mark.slow
def test_calls_that_outlive_a_failed_run_count_against_the_budget(bench, endpoint, tmp_path):
    release = threading.Event()

    def answer(request):
        endpoint.wait_for_requests(2, seconds=5)
        return release.wait(30) and "late" if request.last == "slow" else "§"

    endpoint.answer = answer
    overflowing = 'lambda: "x" * (999999 * 999999 * (agent("quick") or "").count("§"))'
    plans = [f'result = parallel([lambda: agent("slow"), {overflowing}])', 'result = agent("next")']
    write_files(tmp_path, {"planlang.toml": priced_config(endpoint.url)})
    with Client(config=tmp_path / "planlang.toml", home=tmp_path / "home") as client:
        designs = [Design(f"plan{n}", "", plan) for n, plan in enumerate(plans)]
        comparison = Bench(client, bench.key, "").compare(*designs, budget="0.4")
        release.set()
    assert comparison.runs["plan0"][1].run.stop_reason == "resource_limit"
    assert (len(endpoint.requests), comparison.stopped) == (2, "the budget is used up")
