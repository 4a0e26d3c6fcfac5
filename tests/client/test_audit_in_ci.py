import json
import re
import shutil

import pytest

from planlang_client.cli import main
from tests.support import model as simulated
from tests.support.cli import Cli, write_files
from tests.support.manual import Shell, blocks, follow
from tests.support.recordings import replaying
from tests.support.repository import Repo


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


def test_the_manuals_commands(cli, model):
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


def test_a_failed_scan_is_no_clean_audit(cli, model, repo):
    model.answer = lambda request: "I would rather not."
    ended = cli("audit", "repo", "--plan=builtin", "--arg=passes=1", "--fail-on=low", "--sarif=s", "--json")
    assert (ended.code, ended.record["audit"]["complete"], len(model.requests)) == (3, False, 2)
    assert not sarif_run(cli.folder / "s")["invocations"][0]["executionSuccessful"]


def test_without_a_change_there_is_no_run_and_the_reports_are_empty(repo, tmp_path, capsys):
    write_files(repo.folder, {"logo.png": b"\0"})
    reports = ["--sarif", f"{tmp_path}/s", "--markdown", f"{tmp_path}/m"]
    assert main(["audit", str(repo.folder), "--since", "main", "--json", *reports]) == 0
    assert json.loads(capsys.readouterr().out)["run_id"] is None
    assert sarif_run(tmp_path / "s")["results"] == [] and "logo.png" in (tmp_path / "m").read_text()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--since nowhere --sarif s", "no commit named 'nowhere'"),
        ("--sarif missing/s", "can't write"),
        ("--sarif s --baseline s", "--sarif would replace s"),
        ("--plan s --markdown s", "--markdown would replace s"),
        ("--dry-run", "add --plan builtin"),
        ("--baseline s", "does not exist"),
        ("--fail-on high --detach", "--detach can't go with"),
        ("--since main --replan", "leave out --replan"),
        ("--arg passes=1", "--plan builtin"),
        ("--since main --arg shard_tokens=many", "whole number"),
    ],
)
def test_bad_options_are_refused_before_any_run(repo, monkeypatch, capsys, options, said):
    monkeypatch.chdir(repo.folder)
    assert main(["audit", ".", *options.split(), "--server", f"unix:{repo.folder}/none"]) == 2
    assert said in capsys.readouterr().err and not (repo.folder / "s").exists()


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
