"""Errors that a pass meets, and whether the plan is to blame for them."""

import ast
import re
from dataclasses import dataclass

from planlang_interpreter.rehearsal.scenarios import Failing, Largest, Scenario, Usual
from planlang_interpreter.rehearsal.stand_in import ANYWHERE
from planlang_interpreter.text import clip, sendable
from planlang_proto.v1.run_pb2 import Diagnostic, Severity

REHEARSAL_ERROR, REHEARSAL_LIMIT = "rehearsal-error", "rehearsal-limit"
REHEARSAL_INCOMPLETE, REHEARSAL_DOUBT = "rehearsal-incomplete", "rehearsal-doubt"

# What parsing a text, or looking something up by it, raises. `.get` and `locate` give a `None` instead.
_FROM_CONTENT = re.compile(
    r"(ValueError|KeyError|IndexError|StopIteration|ZeroDivisionError)\b"
    r"|(TypeError|AttributeError): .*\b(None|NoneType)\b"
)
_HELP: dict[type[Scenario], str] = {
    Usual: "make this line work for any answer that the schema allows, and for a failed worker",
    Failing: (
        "after a failure, agent() and combine() give None, ask_each() None for the item, and scan() "
        "[]. Drop or replace None before using an answer, and let every list be empty: test `if xs:` before "
        "`xs[0]` or dividing by `len(xs)`, and give max() and min() a `default=`"
    ),
    Largest: (
        "make this line work when lists are full, numbers are at their maximum, optional fields are present "
        "and every verdict is real, or lower that limit in the schema"
    ),
}
_DOUBT_HELP = (
    "a real answer may be fine. To be safe, ask for the value with a schema (an `enum` of the names, or an "
    "integer with bounds), and skip answers that match nothing, with `in` or `.get()`"
)


@dataclass(frozen=True)
class RehearsalError:
    scenario: Scenario
    message: str
    line: int
    at_limit: bool
    guesses: frozenset[str]
    """What the stand-in had made up by then."""

    def diagnostic(self, plan: ast.AST) -> Diagnostic:
        severity, code = Severity.SEVERITY_ERROR, REHEARSAL_ERROR
        advice = next(text for kind, text in _HELP.items() if isinstance(self.scenario, kind))
        if self.at_limit:
            code, advice = REHEARSAL_LIMIT, "do less work in the plan itself"
            # Every answer at its largest at once is too rare to refuse a plan for being slow then.
            if isinstance(self.scenario, Largest):
                severity, code = Severity.SEVERITY_WARNING, REHEARSAL_DOUBT
        elif _FROM_CONTENT.match(self.message) and self.guesses & (_texts_in(plan) | {ANYWHERE}):
            severity, advice = Severity.SEVERITY_WARNING, _DOUBT_HELP
            code = REHEARSAL_INCOMPLETE if isinstance(self.scenario, Usual) else REHEARSAL_DOUBT
        message = sendable(f"in a rehearsal {self.scenario.description}, {clip(self.message, 200)}")
        return Diagnostic(
            severity=severity, code=code, line=self.line or 1, column=1, message=message, help=advice
        )


def _texts_in(plan: ast.AST) -> set[object]:
    return {node.value for node in ast.walk(plan) if isinstance(node, ast.Constant)}
