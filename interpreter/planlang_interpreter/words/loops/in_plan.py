"""The bounded loops, as the plan calls them."""

from collections.abc import Callable
from typing import Any

from planlang_interpreter.sandbox.tasks import current_task
from planlang_interpreter.sandbox.values import as_count, as_function
from planlang_interpreter.words.loops.fixing import fix_loop


def review_loop(draft: object, review: object, revise: object, rounds: object = 2) -> dict[str, Any]:
    reviewer, reviser = as_function(review, "review"), as_function(revise, "revise")
    most, task = as_count(rounds, "rounds"), current_task()
    failures = task.failures

    def stop(reviews: int, reason: str) -> dict[str, Any]:
        return {"value": draft, "rounds": reviews, "stop_reason": reason}

    for reviews in range(1, most + 1):
        objection = reviewer(draft)
        # A failed worker gives None, which would pass for approval.
        if task.failures > failures:
            return stop(reviews, "model_error")
        if not objection:
            return stop(reviews, "completed")
        revised = reviser(draft, objection)
        if revised is None or task.failures > failures:
            return stop(reviews, "model_error")
        draft = revised
    return stop(most, "max_iterations")


FUNCTIONS: list[Callable[..., Any]] = [review_loop, fix_loop]
