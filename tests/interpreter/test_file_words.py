import json

import pytest

from planlang.work import LineSpan
from planlang_interpreter.words.files.facts import scan_facts, verdict_facts
from tests.support import model
from tests.support.endpoint import error
from tests.support.works import source_files

FILES = {"src/a.py": "one\ntwo\nthree\n", "b.py": "four\n"}
AUDIT = """
places = dedupe(flatten(parallel([lambda p=p: scan([p]) for p in work])))
verdicts = flatten(parallel([lambda s=s: check(places, sample=s) for s in range(3)]))
result = report(vote(places, verdicts, need=2))
"""


def finding(file="src/a.py", line=2, **more):
    return {"file": file, "line": line, "claim": "wrong", **more}


def answering(**by_kind):
    def answer(request):
        reply = by_kind.get(model.kind_of(request), model.answer)
        return reply(request) if callable(reply) else reply

    return answer


def one_bug(request):
    return {"findings": [finding()] if "src/a.py" in request.text else []}


def test_a_failed_scan_leaves_its_files_unread_with_the_cause(harness):
    harness.endpoint.answer = lambda request: (
        error(400, "too odd") if "b.py" in request.text else {"findings": []}
    )
    ended = harness.run(AUDIT, files=FILES)
    coverage = ended.result.coverage
    assert (ended.run.status, coverage["answered"], coverage["total"]) == ("partial", 1, 2)
    assert coverage["failed"][0]["path"] == "b.py" and "too odd" in coverage["failed"][0]["cause"]


def test_a_plan_cannot_hide_what_it_never_scanned(harness):
    ended = harness.run('result = scan(["b.py", "src/a.py:1-2"])', files=FILES)
    assert (ended.run.status, ended.result.coverage["unread"]) == ("partial", ["src/a.py"])


def test_a_split_file_is_covered_by_its_pieces(harness):
    plan = "parts = shards(500)\nparallel([lambda p=p: scan(p) for p in parts])\nresult = len(parts)"
    ended = harness.run(plan, files=source_files(1, lines=600))
    assert ended.value > 3
    assert (ended.run.status, ended.result.coverage["answered"]) == ("completed", 1)


def test_without_a_scan_coverage_is_untracked_and_no_failure(harness):
    ended = harness.run('result = agent("sum up", data=render(work))', files=FILES)
    assert (ended.run.status, ended.result.coverage["state"]) == ("completed", "untracked")
    assert "=== src/a.py ===\n1| one\n2| two\n3| three\n" in harness.requests()[0].last


def test_a_finding_outside_the_shard_is_repaired_or_set_aside(harness):
    harness.endpoint.answer = lambda _: {
        "findings": [finding("./a.py"), finding("/etc/passwd"), finding(line=4)]
    }
    ended = harness.run("result = scan(work)", files=FILES)
    assert [(f["file"], f["line"]) for f in ended.value] == [("src/a.py", 2)]
    assert "'/etc/passwd' is not one of the files shown" in harness.requests()[1].last
    assert [(f["file"], f["line"]) for f in ended.result.set_aside] == [("/etc/passwd", 2), ("src/a.py", 4)]


def test_findings_past_the_limit_and_those_the_plan_drops_stay_in_the_record(harness):
    found = [finding(function=name, confidence=c) for name, c in [("low", 0.1), ("top", 0.9), ("mid", 0.5)]]
    harness.endpoint.answer = lambda _: {"findings": found}
    ended = harness.run("result = scan(work, max_findings=2)[:1]", files=FILES)
    kinds = (ended.value, ended.result.set_aside, ended.result.overflow)
    assert [[f["function"] for f in kind] for kind in kinds] == [["top"], ["mid"], ["low"]]
    assert harness.client.get_thread(ended.run.id, ended.value[0]["source"]).worker.word == "scan"


@pytest.mark.parametrize(
    ("opinions", "bugs", "unverified", "set_aside"),
    [([True, True, None], 1, 0, 0), ([True, None, None], 0, 1, 0), ([False, False, None], 0, 0, 1)],
)
@pytest.mark.slow_after(2)
def test_a_skeptic_that_failed_has_not_voted_no(harness, opinions, bugs, unverified, set_aside):
    def skeptic(request):
        real = opinions.pop()
        return error(400) if real is None else {"verdicts": [{"report": 1, "real": real, "reason": "so"}]}

    harness.endpoint.answer = answering(scan=one_bug, check=skeptic)
    ended = harness.run(AUDIT, files=FILES)
    assert ended.run.status == "partial"
    counts = len(ended.value["bugs"]), len(ended.result.unverified), len(ended.result.set_aside)
    assert counts == (bugs, unverified, set_aside)


def test_a_skeptic_sees_the_code_and_a_skipped_verdict_is_none(harness):
    harness.endpoint.answer = lambda _: {"verdicts": [{"report": 2, "real": True, "reason": "so"}]}
    plan = f"result = [v['real'] for v in check([{finding()}, {finding('b.py', 1)}])]"
    assert harness.run(plan, files=FILES).value == [None, True]
    assert "2| two" in harness.requests()[0].last
    assert "report 1 needs exactly one verdict" in harness.requests()[1].last


def test_the_report_keeps_every_finding_whatever_its_writer_does(harness):
    def writer(request):
        return error(400) if "claim 0" in request.text else {"high": [2, 999], "summary": "s"}

    harness.endpoint.answer = writer
    plan = 'result = report([{"file": "b.py", "line": 1, "claim": f"claim {n}"} for n in range(450)])'
    ended = harness.run(plan, files=FILES)
    assert len({bug["claim"] for bug in ended.value["bugs"]}) == 450
    assert [bug["claim"] for bug in ended.value["bugs"][:2]] == ["claim 201", "claim 401"]
    assert (ended.value["left_out"], ended.run.usage.agents) == (448, 3)


def test_locate_ignores_white_space(harness):
    plan = (
        'result = [locate("src/a.py", q) for q in ["two  three", "ee", "five", " "]] + [locate("no", "one")]'
    )
    assert harness.run(plan, files=FILES).value == [2, 3, None, None, None]


def test_locate_ignores_typography_but_not_words_or_signs(harness):
    files = {
        "a.txt": "Intro\nThe \u201cO\ufb03ce\u201d may termi-\nnate \u2013 its third-\nparty fee is 5-\n7."
    }
    quotes = ['The "Office" may terminate - its', "third-party fee", "fee is 57", "The Office"]
    plan = f'result = [locate("a.txt", quote) for quote in {quotes}]'
    assert harness.run(plan, files=files).value == [2, 3, None, None]


def test_examine_counts_what_it_read_and_names_its_worker_even_in_failure(harness):
    harness.endpoint.answer = lambda request: "7" if "=== a.txt" in request.text else "no number"
    plan = (
        'result = [examine(s, "How many?", schema={"type": "integer"}) for s in [["a.txt"], ["b.txt"], []]]'
    )
    ended = harness.run(plan, files=dict.fromkeys(["a.txt", "b.txt", "c.txt"], "seven"))
    assert [found["answer"] for found in ended.value] == [7, None, None]
    threads = [harness.client.get_thread(ended.run.id, found["source"]) for found in ended.value[:2]]
    assert [thread.turns[0].reply for thread in threads] == ["7", "no number"]
    coverage = ended.result.coverage
    assert (coverage["answered"], coverage["failed"][0]["path"], coverage["unread"]) == (
        1,
        "b.txt",
        ["c.txt"],
    )
    bounds = ended.run.quote.cost.total
    assert (bounds.agents.min, bounds.agents.max, bounds.calls.max, ended.run.usage.calls) == (2, 2, 4, 3)


def test_observed_facts_are_written_as_stores_already_hold_them():
    found = [{"file": "a.py", "line": 3, "function": "f", "claim": "c", "confidence": 0.555}]
    sizes = {LineSpan("a.py", 1, 9): 120, LineSpan("it's.py", 4, 5): 30}
    facts = [scan_facts(sizes, 12, found), verdict_facts(found, {1: {"real": True}})]
    assert json.dumps(facts) == '[["f3eac61479", 150, 12, 1, {"4d261e8eb3": 0.56}], [["88ca3b4cea", true]]]'
