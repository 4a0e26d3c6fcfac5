import inspect

import pytest

from planlang.words import FAMILIES
from planlang_interpreter.plan_process import FUNCTIONS
from planlang_interpreter.words.registry import TRUSTED
from tests.support import model
from tests.support.endpoint import completion, error

NUMBER = '{"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}'


def test_every_described_word_has_code_with_its_signature():
    described = {word.name: word for family in FAMILIES for word in family.words if "(" in word.signature}
    assert described.keys() == FUNCTIONS.keys()
    assert {family.name for family in FAMILIES} == TRUSTED.keys()
    for name, word in described.items():
        scope = {}
        exec(f"def {word.signature}: pass", scope)
        shapes = [
            [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]
            for function in (scope[name], FUNCTIONS[name])
        ]
        assert shapes[0] == shapes[1], name


def test_every_described_value_exists(harness):
    names = [word.name for family in FAMILIES if family.work != "table" for word in family.words]
    values = [name for name in names if name not in FUNCTIONS]
    ended = harness.run(f"result = [len(v) for v in ({', '.join(values)})]", files={"a": "1"}, args={"k": 1})
    assert len(ended.value) == len(values) and all(ended.value)


def test_an_invalid_answer_gets_one_repair_that_lists_the_problems(harness):
    harness.endpoint.answer = lambda request: {"n": 3} if model.is_repair(request) else {"n": "three"}
    ended = harness.run(f'result = agent("count", schema={NUMBER})')
    assert (ended.run.status, ended.value, ended.run.usage.calls) == ("completed", {"n": 3}, 2)
    assert "$.n: 'three' is not of type 'integer'" in harness.requests()[1].last


@pytest.mark.parametrize(
    ("reply", "reason", "requests"),
    [
        ("no json", "invalid_output", 2),
        (completion('{"n": 1}', finish_reason="length"), "invalid_output", 1),
        (error(400, "bad request"), "model_error", 1),
    ],
)
@pytest.mark.slow_after(1)
def test_a_failed_worker_is_named_even_if_the_plan_drops_it(harness, reply, reason, requests):
    harness.endpoint.answer = lambda request: reply
    ended = harness.run(f'\nresult = [a for a in [agent("count", schema={NUMBER}, label="mine")] if a]')
    assert (ended.run.status, ended.value, len(harness.requests())) == ("partial", [], requests)
    [failure] = ended.result.failures
    assert (failure["label"], failure["line"], failure["reason"]) == ("mine", 2, reason)


def test_an_equal_question_is_paid_for_once_and_a_new_sample_again(harness):
    ended = harness.run(
        'result = parallel([lambda s=s: agent("hi", sample=s) for s in [0, 0, 0, 1]]) + [budget()]'
    )
    assert len(harness.requests()) == 2
    assert (ended.run.usage.agents, ended.run.usage.cached, ended.value[-1]) == (4, 2, 999.2)


def test_a_thunk_sees_the_budget_at_its_fork_less_its_own_calls(harness):
    plan = """
def spend(n):
    for i in range(n):
        agent(f"{n} {i}")
    return budget()
agent("first")
result = [parallel([lambda n=n: spend(n) for n in range(3)]), budget(), price("judge")]
"""
    assert harness.run(plan, budget=10).value == [[9.8, 9.6, 9.4], 9.2, 0.2]


def test_pipeline_stages_take_what_they_name_and_none_ends_an_item(harness):
    plan = """
result = pipeline(
    (x for x in [1, 2, 3]),
    lambda x, k=10: None if x == 2 else x * k,
    lambda previous, item, index: [previous, item, index],
    str,
)
"""
    assert harness.run(plan).value == ["[10, 1, 0]", None, "[30, 3, 2]"]


def test_an_error_in_a_thunk_empties_its_slot_and_is_recorded_with_its_line(harness):
    harness.endpoint.answer = lambda request: "" + ("boom" if "b" in request.last else "fine")
    plan = (
        'def f(q):\n    return 1 / (agent(q) != "boom")\nresult = parallel([lambda: f("a"), lambda: f("b")])'
    )
    ended = harness.run(plan)
    assert (ended.run.status, ended.value) == ("partial", [1.0, None])
    assert [(f["line"], f["reason"]) for f in ended.result.failures] == [(2, "plan_error")]


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ('agent("x", model=first)', "unknown model"),
        ('agent("x", schema={"type": first})', "invalid schema"),
        ('agent("x", schema={"enum": [first, "x" * 200000]})', "the limit is 200,000"),
        ('agent("x", schema={"$ref": args["url"] + first})', "must point inside"),
        ("parallel([lambda: batches(first if len(first) else [], 2)])", "must be a list"),
    ],
)
@pytest.mark.slow_after(1)
def test_a_misuse_that_only_the_rehearsal_can_see_is_reported_before_any_request(harness, call, complaint):
    ended = harness.run(
        f'first = agent("first") or ""\nresult = {call}', allow=0, args={"url": harness.endpoint.url}
    )
    assert harness.requests() == []
    assert any(found.line == 2 and complaint in found.message for found in ended.run.quote.diagnostics)


def test_any_plain_value_can_be_the_result(harness):
    plan = (
        'result = {(1, "a"): {3, 1}, 2: (1.0, float("nan")), "big": 999999 * 999999 * 999999, "r": range(2)}'
    )
    assert harness.run(plan).value == {'[1,"a"]': [1, 3], "2": [1.0, None], "big": 999999**3, "r": [0, 1]}


def test_broken_unicode_from_a_model_passes_through_prompts_and_logs(harness):
    harness.endpoint.answer = lambda request: '"a\\ud800b"'
    plan = 't = agent("x", schema={"type": "string"}) or "x"\nlog(t)\nphase(t)\nresult = agent(t, label=t)'
    assert harness.run(plan).run.status == "completed"
    assert harness.requests()[1].last == "a?b"


@pytest.mark.slow
def test_a_large_result_arrives_whole(harness):
    assert harness.run('result = ["éx" * 500000] * 6').value == ["éx" * 500_000] * 6
