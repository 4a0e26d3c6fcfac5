import pytest

from planlang_client.sdk import Client
from tests.support.cli import Cli, InProcessCli, priced_config
from tests.support.endpoint import Endpoint


@pytest.fixture(scope="package")
def _served(tmp_path_factory):
    with Endpoint() as endpoint:
        cli = Cli(tmp_path_factory.mktemp("served"), config=priced_config(endpoint.url))
        with cli.serving() as address:
            yield endpoint, address


@pytest.fixture
def address(_served):
    """Of one `planlang serve` for all tests. They share its ledger, so each asks questions of its own."""
    return _served[1]


@pytest.fixture
def model(_served):
    """The endpoint behind `address`."""
    endpoint = _served[0]
    endpoint.answer = lambda request: "ok"
    endpoint.requests.clear()
    return endpoint


@pytest.fixture
def cli(tmp_path, address):
    return InProcessCli(tmp_path, server=address)


@pytest.fixture
def client(address):
    with Client(address) as connected:
        yield connected
