"""Loops that always stop."""

from planlang.words.word import Family, Word

FAMILY = Family(
    name="loops",
    work=None,
    words=(
        Word(
            "review_loop",
            "review_loop(draft, review, revise, rounds=2)",
            "At most `rounds` times: calls your function `review(draft)`, and stops if that gives a false value; "
            "otherwise `revise(draft, that)` gives the next draft. Returns "
            '`{"value", "rounds", "stop_reason"}`: the last good draft, the number of reviews, and `completed`, '
            "`max_iterations`, or `model_error` if a worker failed in either step.",
        ),
    ),
)
