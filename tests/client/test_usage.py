"""What the command line does before any service is needed."""

import os
import re
from pathlib import Path

import pytest

from planlang_client.cli.parser import parse
from planlang_client.errors import InputError
from planlang_client.terminal.values import plan_argument
from tests.support.cli import Cli, InProcessCli, priced_config, write_files

UNUSED_URL = "http://127.0.0.1:1/v1"


def test_check_points_at_the_mistake_without_loading_grpc(tmp_path):
    write_files(
        tmp_path, {"bad.plan": "x = 1\r\nresult = nope\r\n".encode("utf-16"), "good.plan": "result = 1\n"}
    )
    done = Cli(tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})("check", "bad.plan", "good.plan")
    assert done.code == 1
    assert done.out.startswith("bad.plan:2:10: error[")
    assert "  2 | result = nope\n    |          ^\n    = help: " in done.out
    assert done.out.endswith("bad.plan: 1 error\ngood.plan: ok\n")
    imported = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert "lark" in imported
    assert not imported & {"grpc", "rich", "httpx", "genai_prices"}


def test_check_gives_one_object_for_each_plan(tmp_path):
    write_files(
        tmp_path, {"bad.plan": "import os\nresult = 1\n", "good.plan": "result = work\n", "src/a.py": "1"}
    )
    done = InProcessCli(tmp_path)("--json", "check", "bad.plan", "none.plan", "good.plan", "--work", "src")
    bad, missing, good = done.records
    assert done.code == 2
    assert list(bad["diagnostics"][0]) == ["severity", "code", "line", "column", "message", "help"]
    assert (missing["path"], missing["error"]["reason"]) == ("none.plan", "NO_SUCH_PATH")
    assert good == {"path": "good.plan", "ok": True, "diagnostics": []}


def test_a_closed_pipe_is_no_error(tmp_path):
    write_files(tmp_path, {"good.plan": "result = 1\n"})
    reader, writer = os.pipe()
    os.close(reader)
    process = Cli(tmp_path).start("check", "good.plan", stdout=writer)
    os.close(writer)
    done = Cli.finish(process)
    assert (done.code, done.err) == (0, "")


@pytest.mark.parametrize(
    ("arguments", "config", "said"),
    [
        (["run", "p.plan"], None, "LLM_BASE_URL"),
        (["run", "p.plan", "--work", "nowhere"], None, "nowhere does not exist"),
        (["run", "p.plan"], "unit = [", "planlang.toml"),
        (
            ["run", "p.plan"],
            priced_config(UNUSED_URL).replace("concurrency = 8", 'api_key_env = "MY_KEY"'),
            "MY_KEY",
        ),
        (["run", "p.plan", "--budget", "5 USD"], None, "without its unit"),
        (["audit", ""], None, "the path is empty"),
        (["runs", "--server", "unix:nobody"], None, "planlang serve"),
        (["serve", "--listen", "192.0.2.1:7000"], None, "loopback"),
    ],
    ids=["endpoint", "path", "configuration", "key", "amount", "empty path", "server", "address"],
)
def test_one_clear_message(tmp_path, arguments, config, said):
    write_files(tmp_path, {"p.plan": "result = 1\n"})
    done = InProcessCli(tmp_path, config=config)(*arguments, "--json")
    assert done.code == 2
    assert said in done.record["error"]["message"]
    assert done.err == f"error: {done.record['error']['message']}\n"


@pytest.mark.parametrize(
    "command",
    [
        "do job --work mine --save-plan link",
        "classify t.csv --text a --labels-file mine --out ./mine",
        "review docs --checklist mine --out mine",
        "review docs --checklist checks --plan mine --out link",
        "bench compare b --plan other --plan mine --save-recording mine",
    ],
)
def test_no_output_replaces_an_input(tmp_path, monkeypatch, command):
    monkeypatch.chdir(write_files(tmp_path, {"mine": "precious"}))
    Path("link").symlink_to("mine")
    with pytest.raises(InputError, match="would replace"):
        parse(command.split())


def test_version(tmp_path):
    assert re.fullmatch(r"planlang \d\S+\n", Cli(tmp_path)("--version").out)


@pytest.mark.parametrize(
    ("text", "value"),
    [("3", 3), ('["a"]', ["a"]), ('"3"', "3"), ("a=b", "a=b"), ("NaN", "NaN"), ("007", "007"), ("", "")],
)
def test_an_argument_is_json_or_else_text(text, value):
    assert plan_argument(f"name={text}") == ("name", value)
