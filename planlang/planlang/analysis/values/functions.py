"""Functions, and the frames that hold their variables."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from planlang.analysis.values.value import UNBOUND, Joiner, Value

Variables = dict[str, Value]


@dataclass(eq=False, slots=True)
class Frame:
    scope: object
    variables: Variables
    parent: Value
    kind: str = "frame"

    def __len__(self) -> int:
        return len(self.variables)

    def copy(self) -> Frame:
        return Frame(self.scope, self.variables.copy(), self.parent)

    def map(self, change: Callable[[Value], Value]) -> Frame:
        variables = {name: change(value) for name, value in self.variables.items()}
        return Frame(self.scope, variables, change(self.parent))

    def join(self, other: Frame, joiner: Joiner) -> Frame:
        variables, parent = (
            _joined(self.variables, other.variables, joiner),
            joiner.value(self.parent, other.parent),
        )
        return (
            self
            if variables is self.variables and parent is self.parent
            else Frame(self.scope, variables, parent)
        )


@dataclass(eq=False, slots=True)
class LoopTurn:
    """One turn of a loop."""

    loop: ast.stmt | ast.expr
    calls: int
    forks: int
    """How many calls and forks were under way when it began."""
    ended: bool = False


@dataclass(eq=False, slots=True)
class Closure:
    """A function of the plan, or a generator expression that has not run yet."""

    node: ast.FunctionDef | ast.Lambda | ast.GeneratorExp
    defaults: Variables
    frame: Value
    turns: tuple[LoopTurn, ...] = ()
    """The turns in which it was made."""
    used: bool = False
    """For a generator: some of it may have been consumed."""
    kind: str = "function"

    def __len__(self) -> int:
        return len(self.defaults)

    def map(self, change: Callable[[Value], Value]) -> Closure:
        defaults = {name: change(value) for name, value in self.defaults.items()}
        return replace(self, defaults=defaults, frame=change(self.frame))

    def join(self, other: Closure, joiner: Joiner) -> Closure:
        defaults, frame = (
            _joined(self.defaults, other.defaults, joiner),
            joiner.value(self.frame, other.frame),
        )
        if defaults is self.defaults and frame is self.frame and self.used >= other.used:
            return self
        return replace(self, defaults=defaults, frame=frame, used=self.used or other.used)


@dataclass(eq=False, slots=True)
class Native:
    """A word, a built-in, or a method with its receiver."""

    name: str
    rule: Callable[..., Any]
    signature: str
    receiver: Variables = field(default_factory=dict)
    kind: str = "function"

    def __len__(self) -> int:
        return 0

    def map(self, change: Callable[[Value], Value]) -> Native:
        return replace(self, receiver={name: change(value) for name, value in self.receiver.items()})

    def join(self, other: Native, joiner: Joiner) -> Native:
        receiver = _joined(self.receiver, other.receiver, joiner)
        return self if receiver is self.receiver else replace(self, receiver=receiver)


def _joined(ours: Variables, theirs: Variables, joiner: Joiner) -> Variables:
    changes = {}
    for name in ours | theirs:
        old, new = ours.get(name, UNBOUND), theirs.get(name, UNBOUND)
        if old is not new and (value := joiner.value(old, new)) is not old:
            changes[name] = value
    return ours | changes if changes else ours
