import doctest
import hashlib
import json
import zipfile
from collections import Counter

import pytest

from planlang_bench.building.build import Request, build
from planlang_bench.building.library import Library
from planlang_bench.key import Key
from planlang_client.errors import InputError, UnavailableError
from tests.bench.libraries import module, scripts, with_example
from tests.support.cli import Cli, write_files

UNFIT = {
    "needs a missing package": "import not_installed\n" + module(1),
    "has a failing example": with_example("1"),
    "writes files": with_example("open('notes', 'w').close()"),
    "waits for input": with_example("input()"),
    "can't be parsed by this Python": "def f(:\n",
}


def built(source, out, **options):
    return build(Request(source=source, out=out, unconfined=True, **options), lambda *_: None)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def failing_examples(source, examples_from):
    """By Python's own doctest, and not by the builder's runner."""
    names = {"__name__": "sample"}
    exec(source, names)
    test = doctest.DocTestParser().get_doctest(examples_from.replace('"""', ""), names, "sample", None, 0)
    return doctest.DocTestRunner(verbose=False).run(test, out=lambda _: None).failed


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    files = scripts(6) | {f"other/unfit_{n}.py": source for n, source in enumerate(UNFIT.values())}
    return folder, files, built(write_files(folder / "source", files), folder / "out", bugs=3)


def test_every_bug_is_real_and_no_example_in_sight_shows_it(small):
    folder, files, _ = small
    key = Key.read(folder / "out")
    assert len({bug.path for bug in key.bugs}) == len({bug.operator for bug in key.bugs}) == 3
    for bug in key.bugs:
        audited = (folder / "out/audited" / bug.path).read_text()
        assert audited.split("\n")[bug.line - 1] == bug.planted != bug.original
        assert failing_examples(audited, audited) == 0
        assert failing_examples(audited, files[bug.path]) == len(bug.failures) > 0


def test_clean_files_lose_examples_too_and_the_copy_holds_only_code(small):
    folder, _, manifest = small
    audited = contents(folder / "out/audited")
    assert [audited[path].count(b">>>") for path in manifest["eligible"]] == [3] * 6
    assert all(path.endswith(".py") and "test_" not in path for path in audited)
    assert (folder / "out/licences/LICENSE.md").is_file()


def test_each_unfit_file_is_named_with_its_reason(small):
    reasons = small[2]["ineligible"]
    assert [reasons[f"other/unfit_{n}.py"] for n in range(len(UNFIT))] == list(UNFIT)


@pytest.mark.slow
def test_the_same_seed_gives_the_same_bytes(small, tmp_path):
    folder, files, _ = small
    built(write_files(tmp_path / "elsewhere", files), tmp_path / "out", bugs=3)
    assert contents(tmp_path / "out") == contents(folder / "out")


@pytest.mark.slow
def test_another_seed_gives_other_bugs_and_replaces_the_benchmark(small, tmp_path):
    for seed in (1, 2):
        built(small[0] / "source", tmp_path, bugs=3, seed=seed)
    assert Key.read(tmp_path).bugs != Key.read(small[0] / "out").bugs


@pytest.mark.slow
def test_a_bug_may_not_break_another_files_examples(tmp_path):
    examples = module(0).replace('"""', "")
    user = f'"""\n>>> from maths.sum_0 import *\n\n{examples}"""\n'
    source = write_files(tmp_path / "source", scripts(3) | {"user.py": user, "spare.py": module(7)})
    built(source, tmp_path / "out", bugs=3)
    assert "maths/sum_0.py" not in {bug.path for bug in Key.read(tmp_path / "out").bugs}


@pytest.mark.slow
def test_too_few_files_is_an_error_that_writes_nothing(tmp_path):
    with pytest.raises(InputError, match="can't plant 72 bugs: only 1 files are eligible"):
        built(write_files(tmp_path / "source", scripts(1)), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("source", "out", "said"),
    [
        ("source", "source/out", "must not hold each other"),
        ("source", "mine", "neither empty nor a benchmark"),
        ("source", "mine/notes.txt/out", "a file is in the way"),
        ("mine", "out", "has no Python files"),
        ("mine/notes.txt", "out", "neither a folder nor a recipe"),
        ("recipe.toml", "out", "is not a recipe"),
    ],
)
def test_bad_places_are_refused(tmp_path, source, out, said):
    write_files(tmp_path, {"source/a.py": module(1), "mine/notes.txt": "keep", "recipe.toml": "wheels = 3"})
    with pytest.raises(InputError, match=said):
        built(tmp_path / source, tmp_path / out)


def test_a_recipes_wheel_must_have_its_hash(tmp_path, monkeypatch):
    name = "sums-1-py3-none-any.whl"
    index = write_files(tmp_path / "index", {"sums/index.html": f'<a href="../{name}">it</a>'})
    with zipfile.ZipFile(index / name, "w") as wheel:
        wheel.writestr("sums/a.py", module(1))
        wheel.writestr("sums/tests/a.py", "")
        wheel.writestr("sums-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: sums\nVersion: 1\n")
        wheel.writestr("sums-1.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    monkeypatch.setenv("PIP_INDEX_URL", index.as_uri())
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def read(digest):
        write_files(tmp_path, {"recipe.toml": f'[[wheels]]\nfile = "{name}"\nsha256 = "{digest}"\n'})
        return Library.read(tmp_path / "recipe.toml")

    assert read(hashlib.sha256((index / name).read_bytes()).hexdigest()).sources == {"sums/a.py": module(1)}
    with pytest.raises(UnavailableError, match="its SHA-256 is not the recipe's"):
        read("0" * 64)


@pytest.mark.slow
def test_the_command_builds_a_benchmark_whose_key_scores_one(tmp_path):
    cli = Cli(tmp_path)
    write_files(tmp_path / "source", scripts(30))
    ended = cli("bench", "build", "source", "--out", "out", "--bugs", 12, "--allow-unconfined")
    assert ended.code == 0 and "12 proven bugs" in ended.out and "Proving bugs: 12 of 12" in ended.err
    record = cli("bench", "score", "out", "out/hidden/answer_key.json", "--json").record
    assert (record["recall"], record["precision"], len(record["kinds"])) == (1, 1, 12)


@pytest.mark.long
@pytest.mark.timeout(1200)
def test_the_default_recipe_gives_six_bugs_of_each_kind_without_a_leak(tmp_path):
    """It downloads the wheels."""
    manifest = built(None, tmp_path)
    key = json.loads((tmp_path / "hidden/answer_key.json").read_text())
    assert list(Counter(bug["operator"] for bug in key).values()) == [6] * 12
    assert max(manifest["leak_tests"]["auroc"].values()) < 0.6
