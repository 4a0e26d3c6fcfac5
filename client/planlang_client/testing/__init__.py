"""Unit tests for plans, with scripted answers and no service. `docs/guides/test-plans.md` shows how."""

from planlang_client.testing._script import Failure, Question
from planlang_client.testing._trial import PlanError, Trial, run_plan

__all__ = ["Failure", "PlanError", "Question", "Trial", "run_plan"]
