"""What a call asks for, as data. A model reads the messages; whatever stands in for a model reads this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from planlang.work import LineSpan
from planlang_interpreter.workers.schema import Schema


@dataclass(frozen=True, slots=True)
class WorkerRequest:
    """By itself, a question of the plan's own, as from `agent`, `examine` or `combine`.

    One is built for every call, so it only refers to values that its word already has.
    """

    task: Sequence[str]
    """The parts of what the worker is given and told, less the request for a schema."""
    schema: Schema | None
    """What the worker's answer must fit. `None` for text."""


@dataclass(frozen=True, slots=True)
class FindingsRequest(WorkerRequest):
    """Of `scan`."""

    sizes: Mapping[LineSpan, int]
    """The lines that are shown, in order, with their bytes."""
    lens: str
    most: int


@dataclass(frozen=True, slots=True)
class VerdictsRequest(WorkerRequest):
    """Of `check`. The findings are numbered from 1."""

    findings: Sequence[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class RankingRequest(WorkerRequest):
    """Of `report`. The findings are numbered from 1."""

    findings: Sequence[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class ItemsRequest(WorkerRequest):
    """Of `ask_each`. `schema` is that of the whole reply."""

    question: str
    items: Mapping[int, Any]
    """By id. A repair has only those that still lack an answer."""
    item_schema: Schema


@dataclass(frozen=True, slots=True)
class ToolTurnRequest(WorkerRequest):
    """One turn of a worker with tools, which may use some or give its answer."""

    tools: Sequence[str]
    calls_left: float
    """After this one."""


@dataclass(frozen=True, slots=True)
class NotesRequest(WorkerRequest):
    """Text that sums up the earlier turns of a worker with tools. `task` and `schema` are that worker's."""


@dataclass(frozen=True, slots=True)
class LeadRequest(WorkerRequest):
    """A plan."""
