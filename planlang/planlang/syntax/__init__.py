"""From a plan's text to a Python `ast` tree. `plan.lark` defines the syntax."""

from planlang.syntax.parser import Parsed, parse
from planlang.syntax.tables import grammar_text

__all__ = ["Parsed", "grammar_text", "parse"]
