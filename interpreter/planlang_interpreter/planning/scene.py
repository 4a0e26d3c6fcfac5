"""Turning an order into what a plan is checked and run against."""

import json
from typing import Any, NoReturn

from planlang.context import Context
from planlang.roles import with_configured
from planlang.work import Work
from planlang_interpreter.execution.record import count_inputs
from planlang_interpreter.foreign.runner import Runner
from planlang_interpreter.kernel_link.client import Kernel, Skipped
from planlang_interpreter.words.family import Scene
from planlang_proto import limits as usual
from planlang_proto.amounts import parse_amount
from planlang_proto.errors import invalid
from planlang_proto.v1.run_pb2 import Order
from planlang_proto.v1.settings_pb2 import Settings


async def load_scene(kernel: Kernel, order: Order, settings: Settings) -> Scene:
    return scene_of(order, settings, *await kernel.work(order.work_id))


def scene_of(order: Order, settings: Settings, work: Work | None, skipped: Skipped) -> Scene:
    budget = parse_amount(order.budget or settings.default_budget, "the budget")
    args = _arguments(order.args_json)
    runner = Runner(unconfined=order.allow_unconfined) if order.allow_exec else None
    roles = with_configured(settings.roles)
    return Scene(work, skipped, args, budget, settings, roles, runner, order.test_command)


def context_of(scene: Scene) -> Context:
    limits = scene.settings.limits
    return Context(
        work=scene.work,
        work_known=True,
        roles=tuple(sorted(scene.settings.models)) or None,
        worker_roles=scene.roles,
        args=scene.args,
        rates={role: scene.rates(role) for role in scene.settings.models} or None,
        budget=scene.budget,
        max_lines=limits.max_plan_lines,
        max_characters=limits.max_plan_characters,
    )


def worker_limit(scene: Scene) -> int:
    return usual.worker_limit(scene.settings.limits.max_agents, count_inputs(scene))


def _arguments(text: str) -> dict[str, Any]:
    try:
        args = json.loads(text or "{}", parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        raise invalid("BAD_ARGS", f"the plan's arguments are not valid JSON: {error}") from None
    if not isinstance(args, dict):
        raise invalid("BAD_ARGS", "the plan's arguments must be a JSON object")
    return args


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a number")
