"""The record of the tests that have failed in a `fix_loop`."""

from collections.abc import Callable, Mapping
from typing import Any

from planlang_interpreter.words.family import RunContext, Step, Trusted


async def write_down(step: Step, tests: list[dict[str, Any]], stop_reason: str | None) -> None:
    """It is a step so that it is in the journal, and outlasts a crash."""
    step.note("tests", tests=[test | {"stop_reason": stop_reason} for test in tests])


class TestsRecorder:
    def __init__(self, _: RunContext) -> None:
        self._tests: dict[str, dict[str, Any]] = {}

    def notes(self) -> Mapping[str, Callable[..., None]]:
        return {"tests": self._changed}

    def summary(self, result: Any, ended: bool) -> dict[str, Any]:
        return {"tests": [self._tests[name] for name in sorted(self._tests)]}

    def _changed(self, tests: list[dict[str, Any]]) -> None:
        self._tests |= {str(test["id"]): test for test in tests}


LOOPS = Trusted(steps={"tests": write_down}, recorder=TestsRecorder)
