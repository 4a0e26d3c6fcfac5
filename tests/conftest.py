import os
import sys

import pytest

from planlang_proto.serving import settle_in
from tests.support.endpoint import Endpoint

# Containers often set this. Each of the suite's many processes would then compile its sources again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since a test often waits for a timer or a restart."""
    return (yield) + 1


def pytest_collection_finish():
    """Many tests run a service's code in this process, which otherwise keeps collecting garbage."""
    settle_in()


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        yield server
