"""Generated plans through the real services: within their bounds, and with CPython's results."""

import itertools
import json
from collections import Counter, defaultdict

import pytest

from planlang_client.sdk import Client
from tests.interpreter.conftest import Studio
from tests.support import model
from tests.support.endpoint import Endpoint, completion, error
from tests.support.generated import BUDGET, FILES, breaches, generated
from tests.support.moods import moods
from tests.support.oracle import Oracle, without_sources

BY_TOKEN = """
unit = "credits"
[endpoints.default]
base_url = "{url}"
[models.worker]
name = "simulated"
price_per_million_input = 3
price_per_million_output = 15
max_output_tokens = 4000
[models.judge]
name = "dearer"
price_per_million_input = 20
price_per_million_output = 70
max_output_tokens = 4000
"""
MOST_WORKERS = 150


def forms(quick, long):
    return pytest.mark.parametrize(
        "count", [quick, pytest.param(long, marks=[pytest.mark.slow, pytest.mark.timeout(900)])]
    )


def small_plans(studio, name, count, **options):
    """Those with a low ceiling, since each worker takes milliseconds here."""
    for seed in (f"{name} {n}" for n in itertools.count()):
        plan = generated(seed, **options)
        checked = studio.client.check(studio.order(plan, files=FILES, budget=BUDGET))
        assert checked.ok, f"{checked.diagnostics}\n{plan}"
        if 0 < (checked.cost.total.agents.max or 0) <= MOST_WORKERS:
            yield seed, plan
            if not (count := count - 1):
                return


def run_within_bounds(studio, plan):
    ended = Studio(studio.client, studio.endpoint).run(plan, files=FILES, budget=BUDGET, allow=BUDGET)
    assert ended.run.status in ("completed", "partial"), f"{ended.run.message}\n{plan}"
    used = defaultdict(Counter)
    for worker in studio.client.list_workers(ended.run.id):
        calls = len(studio.client.get_thread(ended.run.id, worker.id).turns)
        parts = {"total": None, "phases": worker.phase, "models": worker.model, "lines": worker.line}
        for part in parts.items():
            used[part].update(agents=1, calls=calls, money=worker.price)
    cost = ended.run.quote.cost
    assert not breaches(cost, used), plan
    assert ended.run.usage.agents == used["total", None]["agents"]
    assert ended.run.usage.spent <= cost.total.money.max
    return ended


def moody(mood, unbilled):
    """An endpoint's `answer`. With a repair, the first answer is invalid."""

    def answer(request):
        question, schema = model.question_of(request)
        if mood.fails():
            return error(400) if unbilled and len(question) % 2 else completion("cut", finish_reason="length")
        if schema is not None and not model.is_repair(request) and mood.repairs():
            return "{"
        match model.kind_of(request):
            case "scan":
                spans = [(path, line, line) for path, line in model.files_shown(request)]
                return {"findings": mood.findings(spans, "", 12)}
            case "ask_each":
                wanted = schema["properties"]["answers"]["items"]["properties"]["answer"]
                numbers = model.items_shown(request)
                return {"answers": [{"id": n, "answer": mood.value("", wanted)} for n in numbers]}
            case "check" | "report":
                return model.answer(request)
        return mood.value("", None) if schema is None else json.dumps(mood.value("", schema))

    return answer


@pytest.fixture(scope="module")
def by_token(tmp_path_factory):
    folder = tmp_path_factory.mktemp("by-token")
    with Endpoint() as endpoint:
        (folder / "planlang.toml").write_text(BY_TOKEN.format(url=endpoint.url))
        with Client(config=folder / "planlang.toml", home=folder / "home") as client:
            yield Studio(client, endpoint)


@forms(4, 35)
def test_results_and_workers_equal_cpythons(studio, count):
    for _, plan in small_plans(studio, "steady", count, orderly=True):
        oracle = Oracle(FILES, BUDGET)
        expected = oracle.run(plan)
        ended = run_within_bounds(studio, plan)
        assert (without_sources(ended.value), ended.run.usage.agents) == (expected, oracle.agents), plan


@forms(4, 35)
@pytest.mark.parametrize("prices", ["studio", "by_token"])
def test_a_moody_model_keeps_a_run_within_its_bounds(request, prices, count):
    studio = request.getfixturevalue(prices)
    for number, (seed, plan) in enumerate(small_plans(studio, prices, count)):
        choices = moods(seed)
        # At prices per token, the floor assumes that every call is billed.
        studio.endpoint.answer = moody(choices[-number % len(choices)], unbilled=prices == "studio")
        run_within_bounds(studio, plan)
