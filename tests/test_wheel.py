"""planlang as it is installed without a clone: a wheel, built and installed offline."""

import os
import re
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from tests.support.cli import Cli, Outcome
from tests.support.programs import program

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    venv.create(folder / "venv", symlinks=True)
    install = [
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--offline",
        "--no-cache",
        "--python",
        folder / "venv",
    ]
    subprocess.run([program("uv"), *install, *folder.glob("*.whl")], check=True)
    # This lends it the dependencies. The clone stays out, since the .pth files there are not read.
    (packages,) = (folder / "venv/lib").glob("*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "venv"


@pytest.fixture
def run(installation, tmp_path):
    def run(name, *arguments, **settings):
        env = Cli(tmp_path, env={"PYTHONPATH": "", **settings}).env
        ended = subprocess.run(
            [installation / "bin" / name, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        return Outcome(ended.returncode, ended.stdout, ended.stderr)

    return run


def test_it_has_the_projects_version_and_cannot_see_the_clone(run):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert run("planlang", "--version").out == f"planlang {version}\n"
    searched = run("python", "-c", "import sys; print(*sys.path, sep='\\n')").out.splitlines()
    assert [path for path in searched if Path(path, "planlang_kernel").is_dir()] == [
        run("python", "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").out.strip()
    ]


def test_the_demo_runs(run):
    ended = run("planlang", "demo", "--json")
    assert ended.code == 0 and ended.record["result"]["bugs"], ended.err


def test_it_has_every_saved_plan(run):
    saved = {path.stem: path.read_text() for path in ROOT.glob("client/planlang_client/jobs/*/*.plan")}
    assert {plan["name"]: plan["plan"] for plan in run("planlang", "plans", "--json").records} == saved != {}


def test_the_benchmark_finds_its_recipe(run, tmp_path):
    """The index is an empty folder, so it gets as far as asking for the recipe's first wheel."""
    first = tomllib.loads((ROOT / "data/bench/recipe.toml").read_text())["wheels"][0]["file"]
    index = {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": tmp_path.as_uri()}
    error = run("planlang", "bench", "build", "--out", "b", "--allow-unconfined", "--json", **index).record[
        "error"
    ]
    assert error["reason"] == "NO_WHEEL" and first in error["message"]


def test_only_bench_loads_the_benchmark(run):
    def loads_it(*arguments):
        said = run("planlang", *arguments, PYTHONVERBOSE="1").err
        assert "import 'planlang_client'" in said
        return bool(re.search(r"^import 'planlang_bench", said, re.MULTILINE))

    assert not any(
        loads_it(*command) for command in (["--help"], ["plans"], ["demo"], ["doctor", "--offline"])
    )
    assert loads_it("bench", "score", "missing", "missing")
