"""`pytest -m live` audits a few small files with whichever endpoint is configured. It may cost money."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.cli import Cli

LIBRARY = Path(__file__).parents[1] / "data/demo/library/lendkit"


@pytest.mark.live
@pytest.mark.timeout(3600)
def test_an_audit_runs_to_its_end_whatever_the_model_says(tmp_path):
    (tmp_path / "work").mkdir()
    for name in ("holds.py", "money.py", "paging.py"):
        shutil.copy(LIBRARY / name, tmp_path / "work")
    environment = {**os.environ, "PLANLANG_HOME": str(tmp_path / "home")}
    if config := environment.get("PLANLANG_CONFIG"):
        environment["PLANLANG_CONFIG"] = str(Path(config).resolve())
    cli = Cli(tmp_path, env=environment)

    ended = cli.finish(cli.start("audit", "work", "--yes", "--json"), seconds=3500)

    run = ended.record
    assert ended.code in (0, 3), ended.out + ended.err
    assert (run["stop_reason"], run["coverage"]["unread"]) == ("completed", [])
    assert run["coverage"]["answered"] + len(run["coverage"]["failed"]) == 3
    assert run["calls"] > run["agents"] > 0 and isinstance(run["result"]["bugs"], list)
