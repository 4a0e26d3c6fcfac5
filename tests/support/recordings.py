"""Real answers, recorded in `data/NAME/recording.jsonl`. docs/development.md says how."""

import contextlib
from pathlib import Path

from tests.support.cli import Cli
from tests.support.endpoint import Endpoint, error

DATA = Path(__file__).parents[2] / "data"


@contextlib.contextmanager
def replaying(name, folder):
    """A command line whose ledger holds those answers. Any other question fails the test."""
    with Endpoint(lambda request: error(400, "this question was not recorded")) as endpoint:
        settings = {
            "PLANLANG_CONFIG": str(DATA / "record.toml"),
            "LLM_BASE_URL": endpoint.url,
            "LLM_MODEL": "claude",
        }
        cli = Cli(folder, env=settings)
        try:
            with cli.serving("--allow-exec") as cli.server:
                assert cli("ledger", "import", DATA / name / "recording.jsonl").code == 0
                yield cli
        finally:
            assert not endpoint.requests, f"data/{name}/recording.jsonl is stale: see docs/development.md"
