import json
import random

import pytest

from planlang_bench.audits import AuditReport, Loss
from planlang_bench.bootstrap import precision_interval, recall_interval
from planlang_bench.key import KEY_FILE, Key, PlantedBug
from planlang_bench.reports import score_lines, score_record
from planlang_bench.scoring import ReportedPlace, Score, score
from planlang_client.errors import InputError
from tests.bench.libraries import paper_benchmark
from tests.support.cli import write_files


def bug(name, path="lib/a.py", function="pop", line=20, **more):
    return PlantedBug(id=name, path=path, function=function, line=line, operator="comparison", **more)


KEY = Key((bug("B1", enclosing=("outer",)),), frozenset({"lib/a.py", "lib/b.py", "other/b.py"}))


@pytest.mark.parametrize(
    ("path", "function", "line", "counts"),
    [
        ("lib/a.py", "pop", 15, True),
        ("lib/a.py", "pop", 25, True),
        ("lib/a.py", "pop", 14, False),
        ("lib/a.py", "pop", 26, False),
        ("lib/b.py", "pop", 20, False),
        ("lib/a.py", "push", 20, False),
        ("lib/a.py", "", 20, False),
        ("lib/a.py", "Stack.pop()", 20, True),
        ("lib/a.py", "outer", 20, True),
        (".\\lib\\a.py", "pop", 20, True),
        ("/home/me/bench/audited/lib/a.py", "pop", 20, True),
        ("a.py", "pop", 20, True),
        ("other/a.py", "pop", 20, False),
    ],
)
def test_a_finding_needs_the_file_the_function_and_a_near_line(path, function, line, counts):
    scored = score(KEY, [ReportedPlace(path, function, line)])
    assert (scored.recall, scored.precision) == (counts, counts)


def test_a_name_that_fits_two_files_means_neither():
    assert not score(Key((bug("B1", "lib/b.py"),), KEY.paths), [ReportedPlace("b.py", "pop", 20)]).found


def test_the_nearest_bug_wins():
    key = Key((bug("B1"), bug("B2", line=24)), KEY.paths)
    assert score(key, [ReportedPlace("lib/a.py", "pop", 23)]).found == {"B2"}


def test_a_bug_and_a_false_place_each_count_once():
    true = [ReportedPlace("lib/a.py", "pop", line) for line in (19, 20, 21)]
    in_a_function = [ReportedPlace("lib/b.py", "push", line) for line in (1, 90)]
    in_two_blocks = [ReportedPlace("lib/b.py", "", line) for line in (1, 10, 11)]
    scored = score(KEY, [*true, *in_a_function, *in_two_blocks])
    assert (scored.recall, len(scored.false), scored.precision) == (1, 3, 0.25)


def test_no_findings_means_no_precision():
    record = score_record(KEY, AuditReport(()))
    assert (record["recall"], record["precision"], record["precision_interval"]) == (0, None, None)
    assert "none: there are no findings" in "".join(map(str, score_lines(record)))


def test_the_key_scores_one_and_random_places_near_zero(tmp_path):
    key = Key.read(paper_benchmark(tmp_path, files=300, bugs=72))
    perfect = score(key, AuditReport.read(tmp_path / KEY_FILE).findings)
    assert (perfect.recall, perfect.precision) == (1, 1)
    dice = random.Random(1)
    places = [(dice.choice(sorted(key.paths)), dice.randrange(88)) for _ in range(72)]
    guessed = score(key, [ReportedPlace(path, f"step_{line // 11}", line + 1) for path, line in places])
    assert guessed.recall < 0.08 and guessed.precision < 0.08


def test_each_missed_bug_is_lost_at_the_last_stage_that_it_reached(tmp_path):
    names = ["found", "unread", "failed", "silent", "overflow", "capped", "rejected", "unjudged"]
    key = Key(tuple(bug(name, f"{name}.py") for name in names), frozenset(f"{name}.py" for name in names))

    def at(name, **more):
        return {"file": f"{name}.py", "function": "pop", "line": 20, **more}

    record = {
        "result": {"bugs": [at("found")], "rejected": [at("rejected")]},
        "coverage": {"unread": ["unread.py"], "failed": [{"path": "failed.py"}]},
        "overflow": [at("overflow"), at("rejected"), at("found")],
        "set_aside": [at("capped", why="left out by the plan"), at("rejected", why="voted down")],
        "unverified": [at("unjudged")],
    }
    assert AuditReport.read(write_files(tmp_path, {"run.json": json.dumps(record)}) / "run.json").losses(
        key
    ) == {
        "unread": Loss.UNREAD,
        "failed": Loss.UNREAD,
        "silent": Loss.NOT_REPORTED,
        "overflow": Loss.CUT,
        "capped": Loss.CUT,
        "rejected": Loss.VOTED_DOWN,
        "unjudged": Loss.UNVERIFIED,
    }


ONE = '{"file": "lib/a.py", "function": "pop", "line": 20}'


@pytest.mark.parametrize(
    "data", [ONE, f"[{ONE}]", f"{ONE}\r\n{ONE}\r\n", f"\ufeff[{ONE}]", f"[{ONE}]".encode("utf-16")]
)
def test_findings_are_read_however_they_were_saved(tmp_path, data):
    assert (
        score(KEY, AuditReport.read(write_files(tmp_path, {"f.json": data}) / "f.json").findings).recall == 1
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[", "it is not JSON"),
        ('[{"file": "a.py"}]', "entry 1 needs"),
        ('{"result": 1}\n' * 2, "holds 2 runs"),
    ],
)
def test_a_file_that_cannot_be_scored_says_why(tmp_path, text, said):
    with pytest.raises(InputError, match=said):
        AuditReport.read(write_files(tmp_path, {"f.json": text}) / "f.json")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[]", "at least one bug"),
        ('[{"id": 1}]', "a bug lacks 'path'"),
        ('[{"id": 1, "path": "a", "function": "f", "line": 1e999}]', "infinity"),
    ],
)
def test_a_damaged_key_says_why(tmp_path, text, said):
    with pytest.raises(InputError, match=said):
        Key.read(write_files(tmp_path, {KEY_FILE: text}))


def test_intervals_are_those_of_a_share_and_widen_when_runs_disagree():
    bugs = tuple(bug(str(n)) for n in range(100))

    def run(found):
        return Score(
            bugs,
            frozenset(map(str, range(found))),
            tuple(ReportedPlace("b.py", f"f{n}", 1) for n in range(found)),
        )

    for interval in (recall_interval([run(50)]), precision_interval([run(50)])):
        assert (interval.low, interval.high) == pytest.approx((0.405, 0.595), abs=0.02)
    assert precision_interval([run(50)] * 3).high > 0.57, "runs that repeat each other add no certainty"
    assert recall_interval([run(20), run(80)]).low < 0.25


def test_a_perfect_score_on_few_bugs_is_not_certain():
    bugs = tuple(bug(str(n)) for n in range(12))
    perfect = [Score(bugs, frozenset(map(str, range(12))), ())]
    for interval in (recall_interval(perfect), precision_interval(perfect)):
        assert (interval.low, interval.high) == pytest.approx((0.735, 1), abs=0.001)
