"""planlang as it comes: check, rehearsal, gate, sandbox, both services, budget, events and full sync."""

from planlang_client.sdk import Client, Order
from tests.benchmarks.speed.job import AT_ONCE, FILLER, SCHEMA, Clock

CONFIG = """
unit = "credits"
[endpoints.default]
base_url = "{url}"
concurrency = {at_once}
[models.worker]
name = "test"
price_per_million_input = 1
price_per_million_output = 4
[limits]
max_agents = 1000000
"""
ASKING = f"""
FILLER = {FILLER!r}
SCHEMA = {SCHEMA!r}
def ask(n, stage=""):
    return agent(f"Item {{n}}{{stage}}. {{FILLER}}", schema=SCHEMA)
"""
FAN_OUT = ASKING + 'result = parallel([lambda n=n: ask(n) for n in range(args["calls"])])'


def services(url, folder, at_once=AT_ONCE):
    (folder / "planlang.toml").write_text(CONFIG.format(url=url, at_once=at_once))
    client = Client(config=folder / "planlang.toml", home=folder / "home")
    client.describe()
    return client


def finished(client, plan, **order):
    """Follows every event of the run, as the command line does."""
    run = client.submit(Order(plan=plan, budget=1_000_000, **order), approve=True)
    for _ in client.watch(run.id):
        pass
    run = client.get_run(run.id)
    assert run.status == "completed", run.message
    return run


def timed(client, plan, calls, **order):
    clock = Clock()
    run = finished(client, plan, args={"calls": calls}, **order)
    return clock.stop(client.get_result(run.id).value, calls)


def run(url, calls, folder):
    with services(url, folder) as client:
        return timed(client, FAN_OUT, calls)
