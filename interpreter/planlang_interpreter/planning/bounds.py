"""A plan's floor and ceiling, as the protocol carries them."""

from decimal import Decimal

from planlang.cost import Bounds, Cost, Range
from planlang_interpreter.text import sendable
from planlang_proto.amounts import amount_text
from planlang_proto.v1 import run_pb2 as pb


def cost_message(cost: Cost) -> pb.Cost:
    return pb.Cost(
        total=_bounds(cost.total),
        phases=[pb.PhaseBounds(title=sendable(title), bounds=_bounds(b)) for title, b in cost.phases.items()],
        models=[pb.ModelBounds(model=sendable(model), bounds=_bounds(b)) for model, b in cost.models.items()],
        lines=[pb.LineBounds(line=line, bounds=_bounds(b)) for line, b in cost.lines.items()],
        driver=sendable(cost.driver),
    )


def _bounds(bounds: Bounds) -> pb.Bounds:
    return pb.Bounds(agents=_range(bounds.agents), calls=_range(bounds.calls), money=_range(bounds.money))


def _range(span: Range[int] | Range[Decimal]) -> pb.Range:
    return pb.Range(min=_text(span.min), max=None if span.max is None else _text(span.max))


def _text(number: int | Decimal) -> str:
    return amount_text(number) if isinstance(number, Decimal) else str(number)
