import sys

import pytest

from tests.faults.processes import watched
from tests.support.cli import Cli, priced_config

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*.py"]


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
