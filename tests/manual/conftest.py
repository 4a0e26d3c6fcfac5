import pytest

from tests.support.cli import Cli
from tests.support.endpoint import error
from tests.support.manual import ROOT


@pytest.fixture
def simulated(tmp_path, endpoint):
    """A command line with the settings of the tutorial's set-up, but `endpoint` as its model."""
    settings = {"PLANLANG_CONFIG": str(ROOT / "data/record.toml"), "LLM_MODEL": "claude"}
    return Cli(tmp_path, env=settings | {"LLM_BASE_URL": endpoint.url})


@pytest.fixture
def reader(simulated, endpoint):
    """The same, for a reader who has no key. A question that no recording answers fails the test."""
    endpoint.answer = lambda request: error(400, "this question was not recorded")
    yield simulated
    assert not endpoint.requests, "A recording is stale: see docs/internals/development.md"
