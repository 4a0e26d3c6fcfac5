"""The guides of the jobs, followed with the recorded answers of a real model."""

import csv
import json
import re
import runpy
import shutil
import subprocess
import sys

import pytest

from planlang_client.jobs.classify.labels import read_labels
from planlang_client.sdk import read_table
from planlang_interpreter.exec.confinement import missing_protections
from tests.support import manual
from tests.support import model as simulated
from tests.support.cli import Cli, priced_config, write_files
from tests.support.manual import Shell, blocks, follow
from tests.support.recordings import DATA, replaying
from tests.support.repository import Repo

needs_confinement = pytest.mark.skipif(bool(missing_protections()), reason="this machine can't confine code")


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def finds_a_bug_in_each_file(request):
    match simulated.kind_of(request):
        case "scan":
            files = [path for path, _ in simulated.files_shown(request) if path.endswith(".py")]
            return {
                "findings": [{"file": path, "line": 1, "claim": "wrong", "confidence": 1} for path in files]
            }
        case "check":
            numbers = range(1, len(simulated.reports_shown(request)) + 1)
            return {"verdicts": [{"report": number, "real": True, "reason": "so"} for number in numbers]}
    return {"high": list(range(1, 10)), "summary": "Some bugs."}


def sarif_run(path):
    return json.loads(path.read_text())["runs"][0]


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", {"a.py": f"# {tmp_path.name}\n", "b.py": "b = 1\n"})


def test_the_manual_of_classify_with_recorded_answers(tmp_path):
    with replaying("classify", tmp_path) as cli:
        manual.follow("classify.md", cli)
    table, labelled = read_table(DATA / "classify" / "tickets.csv"), read_table(tmp_path / "labelled.xlsx")
    assert [row[:4] for row in labelled.rows] == table.rows
    assert sum(row[3] == row[4] for row in labelled.rows) >= 20
    assert 2 < len(read_labels(tmp_path / "topics.labels.txt")) <= 6


def test_the_manual_of_do_with_recorded_answers(tmp_path):
    with replaying("do", tmp_path) as cli:
        complaints, promises, again = manual.follow("do.md", cli)
    assert all("completed: 1 worker," in ended.err for ended in (complaints, promises, again))
    assert "handle" in complaints.out.lower() and "Mara" in promises.out and again.out == complaints.out


def test_a_real_model_reviews_the_sample(tmp_path):
    with replaying("review", tmp_path) as cli:
        follow("review.md", cli, WORKER=lambda _: rows_of(tmp_path / "review.csv")[0]["workers"].split()[0])
    rows = rows_of(tmp_path / "review.csv")
    assert [row["verdict"] for row in rows] == [
        *("fail", "fail", "fail", "not applicable"),
        *("pass", "pass", "pass", "unclear"),
        *("pass", "pass", "pass", "fail"),
    ]
    assert (rows[1]["basis"], rows[-1]["place"]) == ("absence", "page 2")


@needs_confinement
def test_a_real_model_repairs_the_sample_and_leaves_the_real_bugs_test_alone(tmp_path):
    with replaying("repair", tmp_path) as cli:
        repaired = manual.follow("repair.md", cli)[1]
    assert "parcels/prices.py:18" in repaired.err and "3 fixed, 1 product_bug" in repaired.err
    after = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"],
        cwd=tmp_path / "parcels",
        capture_output=True,
        text=True,
    ).stdout
    assert "1 failed, 6 passed" in after and "FAILED tests/test_prices.py::test_free_shipping" in after


@pytest.mark.slow
def test_the_manuals_commands(tmp_path, endpoint):
    cli, model = Cli(tmp_path, config=priced_config(endpoint.url)), endpoint
    model.answer = finds_a_bug_in_each_file
    ran = follow("ci.md", cli, WORKER=lambda ran: re.search(r"from worker (\S+)", ran[-1].out)[1])
    audited, thread, _, again = ran[-4:]
    results = sarif_run(cli.folder / "parking/audit.sarif")["results"]
    files = [found["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for found in results]
    assert files == ["parking/permits.py", "parking/tariff.py"]
    assert "deleted: parking/tokens.py" in audited.err and "is met by 2 findings" in audited.err
    assert "def days_left" in thread.out and "def free_bays" not in thread.out
    assert results[0]["properties"]["worker"] in (cli.folder / "parking/audit.md").read_text()
    assert "no new findings, 2 in the baseline" in again.err
    assert not any("=== baseline.sarif" in request.text for request in model.requests)


@pytest.mark.slow
def test_the_workflow_pays_nothing_again_on_another_machine_with_the_cached_home(tmp_path, endpoint, repo):
    (workflow,) = (text for language, _, text in blocks("ci.md") if language == "yaml")
    command = " ".join(re.search(r"planlang audit .*?(?=env:)", workflow, re.DOTALL)[0].split())
    cached = re.search(r"path: ~/(.*)", workflow)[1]
    repo.git("switch", "-c", "change")
    repo.commit({"b.py": "b = 2\n"})
    endpoint.answer = finds_a_bug_in_each_file

    def job(machine):
        repo.clone(machine / "checkout")
        variables = {"GITHUB_BASE_REF": "main", "RUNNER_TEMP": machine, "GITHUB_STEP_SUMMARY": machine / "md"}
        cli = Cli(machine, env=variables | {"LLM_BASE_URL": endpoint.url, "LLM_MODEL": "gpt-4o-mini"})
        del cli.env["PLANLANG_HOME"]
        assert Shell(cli)(f"cd checkout; {command}").code == 1
        assert "1 finding (1 high)" in (machine / "md").read_text()
        return len(endpoint.requests)

    paid = job(tmp_path / "first")
    shutil.copytree(tmp_path / "first/user" / cached, tmp_path / "second/user" / cached)
    assert job(tmp_path / "second") == paid > 0


def test_a_real_model_finds_the_two_bugs_of_the_sample_change(tmp_path):
    first_commands = next(text for language, _, text in blocks("ci.md") if language == "sh")
    with replaying("pull-request", tmp_path) as cli:
        assert Shell(cli)(first_commands).code == 1
    run = sarif_run(tmp_path / "parking/audit.sarif")
    functions = {found["locations"][0]["logicalLocations"][0]["name"] for found in run["results"]}
    assert functions == {"days_left", "price"} and run["invocations"][0]["executionSuccessful"]


def test_the_examples_of_the_manual_pass(tmp_path):
    files = {note.removeprefix("file="): text for _, note, text in manual.blocks("testing.md")}
    module = runpy.run_path(write_files(tmp_path, files) / "test_triage.py")
    examples = [test for name, test in module.items() if name.startswith("test_")]
    assert len(examples) == 2
    for example in examples:
        example()


DOCS = manual.ROOT / "docs"


def test_the_documented_example_runs_on_private_services(tmp_path, endpoint, monkeypatch, capsys):
    write_files(tmp_path, {"planlang.toml": priced_config(endpoint.url), "src/a.py": "x = 1\n"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PLANLANG_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PLANLANG_CONFIG", str(tmp_path / "planlang.toml"))
    exec(re.search(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL)[1], {})
    assert capsys.readouterr().out.splitlines()[-2:] == ["completed 0.2 credits", "{'a.py': 'ok'}"]
