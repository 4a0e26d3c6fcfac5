import sys

import pytest

from planlang_client.sdk import Client
from tests.faults.processes import watched
from tests.interpreter.conftest import Harness
from tests.support import model
from tests.support.cli import Cli, priced_config
from tests.support.endpoint import Endpoint

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*.py"]

CONFIG = """
unit = "credits"
[endpoints.default]
base_url = "{url}"
describe_requests = true
concurrency = 16
[models.worker]
name = "simulated"
price_per_call = 0.2
[models.small]
context_tokens = 4000
[models.dear]  # Two calls fit the cap, and leave enough for all other tests.
price_per_call = 4000
[limits]
max_spend = 10000
plan_cpu_seconds = 1
"""


@pytest.fixture(scope="package")
def served(tmp_path_factory):
    """For the tests that kill nothing: a kernel and an interpreter, each under a `serve` of its own."""
    with Endpoint() as endpoint:
        cli = Cli(tmp_path_factory.mktemp("served"), config=CONFIG.format(url=endpoint.url))
        with (
            cli.serving("kernel") as kernel,
            cli.serving("interpreter", "--kernel", kernel) as address,
            Client(address) as client,
        ):
            yield client, endpoint, address


@pytest.fixture
def harness(served):
    client, endpoint, _ = served
    endpoint.answer, endpoint.requests = model.answer, []
    return Harness(client, endpoint)


@pytest.fixture
def machine(tmp_path):
    with watched(tmp_path / "home") as processes_and_sockets:
        yield processes_and_sockets


@pytest.fixture
def processes(machine):
    return machine[0]


@pytest.fixture
def sockets(machine):
    return machine[1]


@pytest.fixture
def cli(tmp_path, endpoint, sockets):
    """Each command starts services of its own."""
    return Cli(tmp_path, config=priced_config(endpoint.url, concurrency=4), env={"TMPDIR": str(sockets)})
