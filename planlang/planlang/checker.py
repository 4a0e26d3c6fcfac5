"""Checks a plan without running it: its size, its syntax, its names, then its types and cost."""

import ast
import re
from dataclasses import dataclass, replace

from planlang.analyser import analyse
from planlang.context import CheckContext
from planlang.cost import Cost
from planlang.diagnostics import Diagnostic
from planlang.names.attributes import check_attributes
from planlang.names.recursion import check_recursion
from planlang.names.resolution import check_names, outer_names
from planlang.names.scopes import Scopes
from planlang.reporter import Reporter
from planlang.source import Source
from planlang.syntax import parse
from planlang.syntax.placement import check_placement

_LOCAL_MISTAKES = ("undefined-name", "missing-work", "missing-result", "underscore-name")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Checked:
    diagnostics: tuple[Diagnostic, ...]
    """In order of position."""
    tree: ast.Module | None
    """What `ast.parse` would give. `None` if the syntax has a mistake."""
    cost: Cost | None = None
    """`None` if the plan has an error."""

    @property
    def ok(self) -> bool:
        return all(diagnostic.severity != "error" for diagnostic in self.diagnostics)


def check(source: str, context: CheckContext) -> Checked:
    """Takes any text, and never raises."""
    return _check(source, context, thoroughly=True)


def check_names_only(source: str, context: CheckContext) -> Checked:
    """Without types and cost. It is enough for compiling a plan that has passed `check` before."""
    return _check(source, context, thoroughly=False)


def _check(source: str, context: CheckContext, thoroughly: bool) -> Checked:
    cost = None
    reporter = Reporter(Source(source))
    if not (_is_small(reporter, context) and _is_text(reporter)):
        return Checked(reporter.diagnostics(), None)
    parsed = parse(reporter)
    faithful = not reporter.diagnostics()
    if tree := parsed.tree:
        scopes = Scopes(tree)
        check_placement(tree, reporter)
        check_names(tree, scopes, parsed.excused, context, reporter)
        check_attributes(tree, scopes, outer_names(context), reporter)
        check_recursion(tree, scopes, reporter)
        # What a statement that was skipped would have done is unknown, so types after it would be guesses.
        if thoroughly and faithful and all(found.code in _LOCAL_MISTAKES for found in reporter.diagnostics()):
            cost = analyse(tree, scopes, context, reporter)
    checked = Checked(reporter.diagnostics(), parsed.tree if faithful else None)
    return replace(checked, cost=cost) if checked.ok else checked


def _is_small(reporter: Reporter, context: CheckContext) -> bool:
    source = reporter.source
    lines, characters = len(source.lines), len(source.text) - 1
    if lines > context.max_lines:
        where = source.offset(context.max_lines + 1)
        message = f"The plan has {lines:,} lines, and the limit is {context.max_lines:,}."
    elif characters > context.max_characters:
        where = context.max_characters
        message = f"The plan has {characters:,} characters, and the limit is {context.max_characters:,}."
    else:
        return True
    reporter.error(
        where, "too-long", message, "Shorten it: loop over data instead of repeating code or prompts."
    )
    return False


def _is_text(reporter: Reporter) -> bool:
    found = _NOT_TEXT.search(reporter.source.text)
    if found:
        message = f"The character U+{ord(found[0]):04X} can't stand anywhere in a plan."
        reporter.error(found.start(), "bad-character", message, "Remove it, and save the plan as UTF-8 text.")
    return not found
