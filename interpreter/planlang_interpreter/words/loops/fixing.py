"""`fix_loop`, as the plan calls it."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from planlang_interpreter.sandbox.tasks import current_task
from planlang_interpreter.sandbox.values import as_count, as_function, as_list, kind_of
from planlang_interpreter.words.scratch.in_plan import keeping_edits_unless_none

_NOT_REPORTED = "This test was asked for, and was not reported."
_FINAL_LABELS = ("product_bug", "spec_drift")
_NOTED_CHARACTERS = 1000

OutcomeDict = dict[str, Any]


def fix_loop(
    run: object,
    label: object,
    fix: object,
    attempts: object = 3,
    iterations: object = 10,
    no_progress: object = 2,
    first: object = None,
    max_tests: object = 100,
) -> dict[str, Any]:
    functions = as_function(run, "run"), as_function(label, "label"), as_function(fix, "fix")
    loop = _Loop(*functions, as_count(attempts, "attempts"), as_count(max_tests, "max_tests", least=1))
    reason = loop.until_it_stops(
        None if first is None else as_list(first, "first"),
        as_count(iterations, "iterations", least=1),
        as_count(no_progress, "no_progress", least=1),
    )
    loop.write_down(reason)
    return {"tests": loop.statuses, "stop_reason": reason}


class _Loop:
    """A test is `unresolved` from the moment that it fails, so it is that whatever ends the run."""

    def __init__(
        self,
        run: Callable[..., Any],
        label: Callable[..., Any],
        fix: Callable[..., Any],
        attempts: int,
        most: int,
    ) -> None:
        self._run, self._label, self._fix, self._attempts, self._most_tests = run, label, fix, attempts, most
        self.statuses: dict[Any, str] = {}
        self._failures: dict[Any, OutcomeDict] = {}
        self._taken_on: set[Any] = set()
        self._settled: set[Any] = set()
        self._fixes: Counter[Any] = Counter()

    def until_it_stops(self, ids: list[Any] | None, iterations: int, no_progress: int) -> str:
        unchanged = 0
        for number in range(1, iterations + 1):
            before = {name: self._failures[name]["message"] for name in ids or () if name in self._failures}
            failures = self._run_tests(ids)
            self.write_down()
            if not failures:
                return "model_error" if failures is None else "completed"
            unchanged = unchanged + 1 if {f["id"]: f["message"] for f in failures} == before else 0
            if unchanged >= no_progress:
                return "no_progress"
            broken = self._sort(failures)
            self.write_down()
            if broken is None:
                return "model_error"
            # A fix that no later pass would test is not worth paying for.
            if broken and number == iterations:
                break
            ids = [failure["id"] for failure in broken if self._mend(failure)]
            if not ids:
                return "completed"
        return "max_iterations"

    def write_down(self, stop_reason: str | None = None) -> None:
        tests = [
            {
                "id": name,
                "status": self.statuses[name],
                "message": str(failure["message"])[:_NOTED_CHARACTERS],
            }
            for name, failure in self._failures.items()
        ]
        if tests:
            current_task().step("tests", {"tests": tests, "stop_reason": stop_reason})

    def _run_tests(self, ids: list[Any] | None) -> list[OutcomeDict] | None:
        """The failures to work on, or `None` if the tests could not be run."""
        reported = self._run(None if ids is None else list(ids))
        latest: dict[Any, OutcomeDict] = {}
        for outcome in [] if reported is None else as_list(reported, "what `run` returns"):
            if outcome is None:
                continue
            if not (isinstance(outcome, dict) and "id" in outcome and "passed" in outcome):
                raise TypeError(f"`run` must give dicts with `id` and `passed`, not {kind_of(outcome)}")
            # A test that is reported twice has passed only if it did so both times.
            if outcome["id"] not in latest or latest[outcome["id"]]["passed"]:
                latest[outcome["id"]] = outcome
        for name in ids or ():
            missing = {"id": name, "passed": False, "message": _NOT_REPORTED}
            latest.setdefault(name, self._failures.get(name, {}) | missing)

        failures = []
        for name, outcome in latest.items():
            if outcome["passed"]:
                self.statuses[name] = "fixed" if name in self._failures else "passed"
            elif name not in self._settled or self.statuses[name] == "fixed":
                self.statuses[name] = "unresolved"
                self._failures[name] = outcome | {"passed": False, "message": outcome.get("message") or ""}
                if name not in self._settled and (
                    name in self._taken_on or len(self._taken_on) < self._most_tests
                ):
                    self._taken_on.add(name)
                    failures.append(self._failures[name])
        return None if reported is None else failures

    def _sort(self, failures: list[OutcomeDict]) -> list[OutcomeDict] | None:
        """Those that may be fixed now, or `None` if they could not be labelled."""
        labels = self._label([dict(failure) for failure in failures])
        if labels is None:
            return None
        if not isinstance(labels, dict):
            in_order = as_list(labels, "what `label` returns, unless it is a dict,")
            # With one missing, nobody can tell whose the others are.
            whole = len(in_order) == len(failures)
            labels = {failure["id"]: said for failure, said in zip(failures, in_order, strict=False) if whole}
        broken = []
        for failure in failures:
            name, said = failure["id"], labels.get(failure["id"])
            if said == "test_bug" and self._fixes[name] < self._attempts:
                broken.append(failure)
            else:
                self._settled.add(name)
                self.statuses[name] = said if said in _FINAL_LABELS else "unresolved"
        return broken

    def _mend(self, failure: OutcomeDict) -> bool:
        self._fixes[failure["id"]] += 1
        if keeping_edits_unless_none(lambda: self._fix(dict(failure))) is None:
            self._settled.add(failure["id"])
            return False
        return True
