"""What became of a run's workers and inputs. The interpreter keeps it, so a plan can't hide a gap."""

from collections.abc import Callable
from typing import Any, TypeVar

from planlang.work import Folder, Table
from planlang_interpreter.words.family import RunContext
from planlang_interpreter.words.registry import trusted_for
from planlang_proto import limits

JournalEntry = dict[str, Any]
"""What the journal stores: a step that has ended, or a memo."""

K = TypeVar("K")


def is_step(entry: JournalEntry) -> bool:
    return "step" in entry


class Record:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._recorders = [
            family.recorder(context) for family in trusted_for(context.work) if family.recorder
        ]
        self._listeners: dict[str, Callable[..., None]] = {}
        for recorder in self._recorders:
            self._listeners |= recorder.notes()
        self._failures: list[dict[str, Any]] = []
        self._answers: list[dict[str, Any]] = []
        self._result: Any = None
        self._ended = False

    def recorder(self, kind: type[K]) -> K:
        return next(recorder for recorder in self._recorders if isinstance(recorder, kind))

    def add_step(self, entry: JournalEntry) -> None:
        self._failures += entry["failures"]
        for name, arguments in entry["notes"]:
            self.add_note(name, arguments)
        if len(entry["workers"]) > len(entry["failures"]) or entry.get("salvaged"):
            about = {key: entry[key] for key in ("word", "line", "phase", "value")}
            self._answers.append({"worker": entry["workers"][0], **about})

    def add_note(self, name: str, arguments: dict[str, Any]) -> None:
        self._listeners[name](**arguments)

    def add_thunk_error(self, message: str, line: int, phase: str) -> None:
        about = {"worker": None, "word": "", "label": "", "phase": phase, "line": line}
        self._failures.append({**about, "reason": "plan_error", "message": message})

    def end(self, result: Any) -> None:
        self._result, self._ended = result, True

    @property
    def slips(self) -> list[dict[str, Any]]:
        """The plan's own errors inside thunks and stages."""
        return [failure for failure in self._failures if failure["worker"] is None]

    def outcome(self) -> dict[str, Any]:
        failures = sorted(self._failures, key=lambda failure: (failure["line"], failure["worker"] or ""))
        outcome = {
            "result": self._result,
            "failures": failures,
            "unverified": [],
            "set_aside": [],
            "overflow": [],
            "patch": "",
        }
        for recorder in self._recorders:
            outcome |= recorder.summary(self._result, self._ended)
        untracked = {"state": "untracked", "answered": 0, "failed": [], "unread": []}
        inputs = {"total": count_inputs(self._context), "skipped": self._context.skipped}
        outcome["coverage"] = inputs | outcome.get("coverage", untracked)
        return outcome if self._ended else outcome | {"answers": self._answers}


def worker_limit(context: RunContext) -> int:
    return limits.worker_limit(context.settings.limits.max_agents, count_inputs(context))


def count_inputs(context: RunContext) -> int:
    work = context.work
    return len(work.paths) if isinstance(work, Folder) else len(work.rows) if isinstance(work, Table) else 0


def gaps_in(outcome: dict[str, Any]) -> list[str]:
    """What keeps a finished run from being complete, in words."""
    coverage = outcome["coverage"]
    slips = sum(failure["worker"] is None for failure in outcome["failures"])
    counts = {
        "failed worker": len(outcome["failures"]) - slips,
        "plan error": slips,
        "unread input": len(coverage["failed"]) + len(coverage["unread"]),
        "unverified finding": len(outcome["unverified"]),
        "unresolved test": len(_unresolved(outcome)),
    }
    return [f"{count:,} {name}{'s' * (count > 1)}" for name, count in counts.items() if count]


def stop_reason_of(outcome: dict[str, Any]) -> str:
    """Of a plan that reached its end. A loop that had to leave tests unresolved says why."""
    reasons = (test["stop_reason"] for test in _unresolved(outcome))
    return next((reason for reason in reasons if reason not in (None, "completed")), "completed")


def _unresolved(outcome: dict[str, Any]) -> list[dict[str, Any]]:
    return [test for test in outcome["tests"] if test["status"] == "unresolved"]
