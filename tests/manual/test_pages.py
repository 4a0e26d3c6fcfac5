"""The README, what holds for every page, and the check of a page's output itself."""

import re
from pathlib import Path

import pytest

from tests.support.cli import Cli
from tests.support.manual import BLOCK, DOCS, ROOT, blocks, follow, is_run, refreshed

PAGES = sorted(str(path.relative_to(DOCS)) for path in DOCS.rglob("*.md"))
SOURCES = (".ci", "client", "data", "interpreter", "kernel", "planlang", "proto", "tests/support")


def prose_of(path):
    return BLOCK.sub("", path.read_text(encoding="utf-8"))


def links_of(path):
    prose = re.sub(r"`[^`\n]*`", "", prose_of(path))
    return [link for link in re.findall(r'(?:\]\(|src=")([^)"\s]+)', prose) if "://" not in link]


def anchors_of(path):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def users_of_files(page):
    """Its commands, and its tests, which name the plans that they run."""
    return [text for language, note, text in blocks(page) if is_run(language, note) or "file=test_" in note]


def test_every_link_leads_to_its_file_and_heading():
    broken = []
    for path in [ROOT / "README.md", *(DOCS / page for page in PAGES)]:
        for link in links_of(path):
            name, _, anchor = link.partition("#")
            target = path.parent / name if name else path
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{path.relative_to(ROOT)}: {link}")
    assert broken == []


def test_the_readme_shows_what_the_demo_prints(tmp_path):
    follow("../README.md", Cli(tmp_path))


def test_the_index_lists_every_page():
    assert set(PAGES) - set(links_of(DOCS / "README.md")) == {"README.md"}


def test_every_page_that_the_code_names_exists():
    endings = ("", ".py", ".proto", ".plan", ".toml")
    files = (path for folder in SOURCES for path in (ROOT / folder).rglob("*") if path.suffix in endings)
    texts = (path.read_text() for path in files if path.is_file() and "node_modules" not in path.parts)
    named = {page for text in texts for page in re.findall(r"\bdocs/([\w/-]+\.md)", text)}
    assert named and named - set(PAGES) == set()


def test_every_page_with_commands_is_followed_by_a_test():
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("*.py"))
    with_commands = [page for page in PAGES if any(is_run(*block[:2]) for block in blocks(page))]
    assert with_commands and [page for page in with_commands if f'"{page}"' not in tests] == []


def test_every_python_example_is_used_by_a_command_or_checked_as_a_plan():
    for page in PAGES:
        for language, note, text in blocks(page):
            used = note and any(note.removeprefix("file=") in each for each in users_of_files(page))
            assert language != "python" or used or text.startswith("# work:"), (page, text)


@pytest.mark.parametrize(
    ("shown", "printed", "expected"),
    [
        ("a|...|d", "a|b|c|d", "a|...|d"),
        ("Run 0123abcd in 1.5s", "Run 77777777 in 12s", "Run 0123abcd in 1.5s"),
        ("scan-0123456789", "scan-9876543210", "scan-9876543210"),
        ("a", "a|b", "a|b"),
        ("b|...", "a|b|c", "a|b|..."),
        ("...|old|c|...", "a|b|new|c|d|e", "...|new|c|..."),
        ("d|...|a", "a|d", "a|d"),
    ],
)
def test_shown_output_is_kept_only_while_it_is_true(shown, printed, expected):
    assert refreshed(shown.split("|"), printed.split("|")) == expected.split("|")


def test_wrong_output_fails_until_the_page_is_refreshed(tmp_path, monkeypatch):
    page = tmp_path / "page.md"
    page.write_text("```console\n$ echo new\nold\n```\n")
    monkeypatch.delenv("PLANLANG_REFRESH_MANUAL", raising=False)
    with pytest.raises(AssertionError, match=r"-old\n\+new"):
        follow(page, Cli(tmp_path))
    monkeypatch.setenv("PLANLANG_REFRESH_MANUAL", "1")
    follow(page, Cli(tmp_path))
    assert page.read_text() == "```console\n$ echo new\nnew\n```\n"
