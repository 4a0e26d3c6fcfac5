"""The rules of the hypotheses, the drawing, and recordings without the code that they quote."""

import json
import random
from decimal import Decimal

import pytest

from planlang_bench.comparing.drawing import drawing
from planlang_bench.comparing.hypotheses import HYPOTHESES, difference, verdict
from planlang_bench.comparing.recording import (
    SHORTEST_QUOTATION,
    ComparisonSetup,
    read_comparison,
    write_comparison,
)
from planlang_bench.key import PlantedBug
from planlang_bench.scoring import ReportedPlace, Score
from planlang_client.errors import InputError
from tests.bench.libraries import module
from tests.support.cli import write_files

BUGS = tuple(PlantedBug(id=str(n), path="a.py", function="f", line=n, operator="and_or") for n in range(80))


def run(found, false=0):
    places = tuple(ReportedPlace("b.py", f"f{n}", 1) for n in range(false))
    return Score(BUGS, frozenset(map(str, range(found))), places)


@pytest.mark.parametrize(
    ("name", "first", "second", "expected"),
    [
        # The two intervals overlap, but the pairs decide.
        ("H1", run(26), run(20), "holds"),
        ("H1", run(21), run(20), "undecided"),
        ("H1", run(20), run(20), "undecided"),
        ("H1", run(10), run(20), "fails"),
        ("H4", run(20, 2), run(20, 30), "holds"),
        ("H4", run(10, 0), run(20, 30), "fails"),
        ("H4", run(20, 29), run(20, 30), "fails"),
        ("H4", run(0), run(20, 30), "not tested"),
        ("H6", run(20, 2), run(19, 12), "holds"),
    ],
)
def test_a_claim_needs_its_whole_interval(name, first, second, expected):
    rules = next(hypothesis.rules for hypothesis in HYPOTHESES if hypothesis.name == name)
    assert verdict(rules, [difference([(first, second)], rule.measure) for rule in rules]) == expected


def test_the_drawing_puts_each_design_at_its_cost_and_recall():
    *rows, axis, scale = drawing({"dear": (30, 0.2), "cheap": (15, 0.2), "free": (0, 0)}, "cents")
    assert rows[1] == "0.2 |" + " " * 30 + "*" + " " * 29 + "* cheap, dear" and rows[-1] == "0.0 |* free"
    assert scale.endswith("30 cents") and len(scale) == len(axis)


SETUP = ComparisonSetup(
    work_id="w",
    designs=["C"],
    plans={},
    runs=1,
    run_budget=Decimal(9),
    allow_exec=False,
    fact_sheets={1: "x"},
)


def test_a_recording_holds_no_stretch_of_the_code_and_gives_every_answer_back(tmp_path):
    files, dice = {"a.py": module(1), "é.py": module(2) + "# ünïcödé is a comment too\n"}, random.Random(1)

    def said():
        source = dice.choice(list(files.values()))
        start = dice.randrange(len(source))
        return source[start : start + dice.randrange(200)] + dice.choice(("", " is wrong. "))

    header = {"format": "planlang-recording", "version": 1, "settings": {"unit": "calls"}}
    answers = [{"key": f"{n:03}", "text": said() + said(), "tool_use_json": said()} for n in range(100)]
    export = "\n".join(map(json.dumps, [header | {"order": {}}, *answers])).encode()
    written = write_comparison(SETUP, [export], files)

    entries = [json.loads(line) for line in written.splitlines()[1:]]
    own = [piece for e in entries for piece in (*e["text"], *e["tool_use_json"]) if isinstance(piece, str)]
    stretches = {
        p[at : at + SHORTEST_QUOTATION] for p in own for at in range(len(p) - SHORTEST_QUOTATION + 1)
    }
    assert stretches and not any(stretch in source for stretch in stretches for source in files.values())
    setup, ledger = read_comparison(write_files(tmp_path, {"r": written}) / "r", files)
    assert (setup, list(map(json.loads, ledger.splitlines()))) == (SETUP, [header, *answers])


@pytest.mark.parametrize(
    "text", ["", "[1]", '{"format": "planlang-recording"}', '{"format": "planlang-comparison"}']
)
def test_another_file_is_no_recording(tmp_path, text):
    with pytest.raises(InputError, match="is not one that --save-recording wrote"):
        read_comparison(write_files(tmp_path, {"r": text}) / "r", {})
