"""Loops that always stop."""

from planlang.analysis.rules.comparisons import ENUM
from planlang.analysis.rules.conditions import where
from planlang.analysis.rules.loops import loop
from planlang.analysis.rules.site import Site
from planlang.analysis.values.inspecting import truth
from planlang.analysis.values.keyed import record
from planlang.analysis.values.sequences import segment_of
from planlang.analysis.values.spans import Cause, Span
from planlang.analysis.values.value import NONE, VOID, Value, join_all, number, one_of
from planlang.words.fix_loop import fix_loop
from planlang.words.word import Family, Word


def _review_loop(site: Site, draft: Value, **_: Value) -> Value:
    m, review, revise = site.m, site.function("review"), site.function("revise")
    rounds = site.whole("rounds", least=0).unlinked()
    [state] = site.new(record({"draft": draft}), "state").refs
    cause = Cause(f"how many rounds the `review_loop` on line {site.node.lineno} takes")

    def stop() -> None:
        m.jump("review", NONE)

    def one_round(_: Value) -> bool:
        current = state.content.entries["draft"].value
        objection = site.call(review, current)

        def revised() -> Value | None:
            new = site.call(revise, current, where(objection, True))
            # After a failure it keeps the last good draft, and stops.
            m.each([stop, lambda: NONE])
            if new.const is None:
                return None
            m.heap.write(state, record({"draft": new.but(none=None)}))
            return NONE

        return m.each([stop] if truth(objection) is False else [stop, revised], cause) is not None

    m.open_target("review")
    m.accounts.causes.append(cause)
    m.land(NONE if loop(m, segment_of(VOID, rounds), one_round, site.node) else None)
    m.accounts.causes.pop()
    reasons = one_of(["completed", "max_iterations", "model_error"], ENUM)
    value = join_all([draft, state.content.entries["draft"].value])
    return site.new(record({"value": value, "rounds": number(Span(0, rounds.hi)), "stop_reason": reasons}))


FAMILY = Family(
    name="loops",
    work=None,
    words=(
        Word(
            "review_loop",
            "review_loop(draft, review, revise, rounds=2)",
            "At most `rounds` times: calls your function `review(draft)`, and stops if that gives a false "
            "value; otherwise `revise(draft, that)` gives the next draft. Returns "
            '`{"value", "rounds", "stop_reason"}`: the last good draft, the number of reviews, and '
            "`completed`, `max_iterations`, or `model_error` if a worker failed in either step.",
            _review_loop,
        ),
        Word(
            "fix_loop",
            "fix_loop(run, label, fix, attempts=3, iterations=10, no_progress=2, first=None, max_tests=100)",
            "Mends broken tests with your three functions. `run(ids)`, at first with `first`, gives a list "
            'of `{"id", "passed", "message"}`. `label(failures)` gives a dict from id to `test_bug`, '
            "`product_bug`, `spec_drift` or `unresolved`. `fix(failure)` is called for each `test_bug`, one "
            "at a time; `None` from it means that it gave up, and undoes its edits. Fixed tests run again. "
            'Returns `{"tests", "stop_reason"}`: `tests` maps each id to `passed`, `fixed` or one of the '
            "last three labels.",
            fix_loop,
        ),
    ),
)
