"""Clients that know planlang only by its protocol, against one `planlang serve` on TCP."""

from types import SimpleNamespace

import pytest

from planlang_client.sdk import Client
from tests.support import model
from tests.support.cli import Cli, priced_config
from tests.support.endpoint import Endpoint


@pytest.fixture(scope="package")
def _server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("protocol")
    home = folder / "home"
    with (
        Endpoint() as workers,
        Cli(folder, config=priced_config(workers.url, price=0.5)).serving(
            "--listen", "127.0.0.1:0"
        ) as address,
        Client(address, token_file=home / "operator.token") as operator,
    ):
        yield SimpleNamespace(address=address, home=home, workers=workers, operator=operator)


@pytest.fixture
def server(_server):
    _server.workers.answer, _server.workers.requests = model.answer, []
    return _server
