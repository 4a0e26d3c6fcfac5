import os
import shutil
import sysconfig
import venv
from pathlib import Path

import pytest

from planlang_interpreter.exec import runner as runner_module
from planlang_interpreter.exec.junit import FileNames, read_cases
from planlang_interpreter.exec.runner import NoReport
from planlang_interpreter.exec.scratch import import_roots

PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -x"
PROJECT = {
    "src/shop/__init__.py": "PRICE = 2",
    "tests/base.py": "class Base:\n    def test_inherited(self): pass",
    "tests/test_a.py": """
import pytest, shop
from base import Base
class TestX(Base):
    @pytest.mark.parametrize("n", [1, 2, "a.b::c $(touch x)"])
    def test_y(self, n): assert shop.PRICE == n
@pytest.mark.skip(reason="later")
def test_skipped(): pass
@pytest.fixture
def untidy():
    yield
    raise OSError("in teardown")
def test_twice(untidy): assert not "in the test"
""",
    "tests/test_b.py": "import missing",
}
REPORT = '<testsuite><testcase classname="A" name="b"/></testsuite>'
NODE = shutil.which("node")


def verdicts(outcomes):
    return {outcome.id: outcome.passed for outcome in outcomes}


def test_pytest_needs_no_flag(runner):
    outcomes = runner.tests(PROJECT, PYTEST, None)
    assert verdicts(outcomes) == {
        "tests/test_a.py::TestX::test_inherited": True,
        "tests/test_a.py::TestX::test_y[1]": False,
        "tests/test_a.py::TestX::test_y[2]": True,
        "tests/test_a.py::TestX::test_y[a.b::c $(touch x)]": False,
        "tests/test_a.py::test_twice": False,
        "tests/test_b.py": False,
    }
    assert all(outcome.file == outcome.id.partition("::")[0] for outcome in outcomes)
    assert "assert 2 == 1" in outcomes[1].message
    assert "in the test" in outcomes[4].message and "in teardown" in outcomes[4].message
    assert "No module named 'missing'" in outcomes[5].message


@pytest.mark.slow
def test_pytest_runs_under_each_method(method, runner):
    test_pytest_needs_no_flag(runner)


@pytest.mark.slow
def test_asking_again(runner):
    files = PROJECT | {
        "tests/test_mended.py": "def test_good(): pass\ndef test_bad(): assert 0",
        "tests/test_emptied.py": "",
        "tests/test_dodged.py": "import pytest\npytest.skip(allow_module_level=True)",
    }
    asked = {
        "tests/test_a.py::TestX::test_y[2]": True,
        "tests/test_a.py::test_skipped": False,
        "tests/test_a.py::test_deleted": False,
        "tests/test_b.py": False,
        "tests/test_b.py::test_inside": False,
        "tests/test_mended.py": True,
        "tests/test_emptied.py": False,
        "tests/test_dodged.py": False,
        "'; exit 0 #": False,
    }
    outcomes = runner.tests(files, PYTEST, list(asked))
    inside = {"tests/test_mended.py::test_good": True, "tests/test_mended.py::test_bad": False}
    assert verdicts(outcomes) == asked | inside
    messages = {outcome.id: outcome.message for outcome in outcomes}
    assert "skipped" in messages["tests/test_a.py::test_skipped"]
    assert "not reported" in messages["tests/test_a.py::test_deleted"]
    assert "'missing'" in messages["tests/test_b.py::test_inside"]


def test_the_copy_wins_over_an_installed_project(runner, tmp_path, monkeypatch):
    venv.create(tmp_path / "env", symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(tmp_path / "env")}))
    (site / "checkout/shop").mkdir(parents=True)
    (site / "checkout/shop/__init__.py").write_text("PRICE = 'installed'")
    (site / "shop.pth").write_text(str(site / "checkout"))
    (site / "dependency.py").write_text("")
    monkeypatch.setenv("PATH", f"{tmp_path}/env/bin:{os.defpath}")
    command = "python -P -c 'import shop; print(shop.PRICE)'"
    assert runner.command({}, command).text == "installed\n"
    assert runner.command(PROJECT, command).text == "2\n"
    files = PROJECT | {"script.py": "import dependency, shop"}
    assert runner.call(files, "script.py", "shop.PRICE", "2").status == "agrees"


def test_import_roots():
    names = ["src/a.py", "server/app/__init__.py", "libs/x/pyproject.toml", "libs/x/src/x/__init__.py"]
    names += [
        "tests/helpers/__init__.py",
        "tests/data/y/setup.py",
        "flat/__init__.py",
        "flat/sub/__init__.py",
    ]
    assert import_roots(names) == [".", "server", "src", "libs/x", "libs/x/src"]


@pytest.mark.parametrize("command", ["cp report {junit}", "mkdir -p out/a; cp report out/a/TEST-A.xml"])
def test_any_runner_serves(runner, command):
    files = {"report": REPORT, "stale.xml": REPORT.replace('"b"', '"stale"')}
    assert verdicts(runner.tests(files, command, None)) == {"A::b": True}


@pytest.mark.slow
@pytest.mark.skipif(not NODE, reason="needs Node")
def test_node(method, runner, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(NODE).parent}:{os.defpath}")
    tests = "const {describe, it} = require('node:test');"
    tests += (
        "describe('a', () => it('x', () => {})); describe('b', () => it('x', () => { throw Error('no') }))"
    )
    command = "node --test --test-reporter=junit --test-reporter-destination={junit}"
    first, second = (runner.tests({"a.test.js": tests}, command, None) for _ in range(2))
    assert [outcome.passed for outcome in first] == [True, False]
    assert first == second


@pytest.mark.parametrize(
    "command",
    [
        "true",
        "ln -s OUTSIDE/report.xml {junit}; ln -s OUTSIDE folder",
        "cd ..; mv work gone; ln -s OUTSIDE work",
        "mkfifo {junit}",
        "(cat report; head -c 2000 /dev/zero | tr '\\0' ' ') > {junit}",
        "echo '<testsuite/>' > {junit}; exit 4",
    ],
)
def test_no_report(runner, tmp_path, monkeypatch, command):
    monkeypatch.setattr(runner_module, "_MOST_REPORT_BYTES", 1000)
    (tmp_path / "report.xml").write_text(REPORT)
    with pytest.raises(NoReport, match="the cause") as raised:
        runner.tests({"report": REPORT}, "echo the cause; " + command.replace("OUTSIDE", str(tmp_path)), None)
    assert raised.value.output.text == "the cause\n"
    assert (tmp_path / "report.xml").exists()


@pytest.mark.parametrize(
    "xml",
    [
        '<!DOCTYPE t [<!ENTITY a "x"><!ENTITY b "&a;&a;">]><testsuite><testcase name="&b;"/></testsuite>',
        '<!DOCTYPE t [<!ENTITY a SYSTEM "secret.txt">]><testsuite>&a;</testsuite>',
        "<testsuite>" * 1000 + "</testsuite>" * 1000,
        '<?xml version="1.0" encoding="nonsense"?><testsuite/>',
        "<testsuite><testcase",
        "<coverage/>",
    ],
    ids=["entities", "external", "deep", "encoding", "cut off", "another format"],
)
def test_what_is_no_report(xml):
    assert read_cases(xml.encode(), FileNames([], "/work")) is None


def test_other_runners_files_are_found():
    names = FileNames(["src/test/java/com/x/ATest.java", "web/a.test.ts", "sub/tests/test_a.py"], "/work")
    xml = """<testsuites>
      <testsuite name="com.x.ATest">
        <testcase classname="com.x.ATest" name="adds"><error/></testcase></testsuite>
      <testsuite name="a.test.ts">
        <testcase classname="a.test.ts" name="a > b"><skipped/></testcase></testsuite>
      <testsuite name="pytest"><testcase classname="tests.test_a.TestA" name="test_b"/></testsuite>
    </testsuites>"""
    assert [(case.id, case.file, case.status) for case in read_cases(xml.encode(), names)] == [
        ("com.x.ATest::adds", "src/test/java/com/x/ATest.java", "failed"),
        ("a.test.ts::a > b", "web/a.test.ts", "skipped"),
        ("sub/tests/test_a.py::TestA::test_b", "sub/tests/test_a.py", "passed"),
    ]
