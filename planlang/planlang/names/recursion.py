"""Finds functions that lead back to themselves. What this can't see is stopped at run time.

A function *uses* another if it reads its name, even only to pass it on, since `parallel` and `key=` call
what they are given. Uses are added in the order of the text, and the one that closes a circle is reported.
"""

import ast

from planlang.names.scopes import Scopes, Variable
from planlang.reporter import Reporter, quoted
from planlang.syntax.walking import walk_evaluated

_HELP = "Loop instead: `for level in range(n):` over a list of what is left, with `break` when done."


def check_recursion(tree: ast.Module, scopes: Scopes, reporter: Reporter) -> None:
    named = _named_functions(tree, scopes)
    uses: dict[Variable, list[Variable]] = {variable: [] for variable in named.values()}
    reported: set[Variable] = set()
    for name in sorted(scopes.reads, key=lambda name: (name.lineno, name.col_offset)):
        used = scopes.variable_of(name)
        user = next(
            (named[scope.node] for scope in scopes.reads[name].outwards() if scope.node in named), None
        )
        if user is None or used not in uses or used in uses[user]:
            continue
        # A name that is bound twice may mean something else by the time that it is read.
        if len(used.bindings) > 1 and used is not user:
            continue
        uses[user].append(used)
        circle = _path(used, user, uses)
        if circle and reported.isdisjoint(circle):
            reported.update(circle)
            chain = ", which calls ".join(quoted(variable.name) for variable in circle)
            reporter.error(
                name, "recursion", f"Recursion is refused: {quoted(user.name)} calls {chain}.", _HELP
            )


def _named_functions(tree: ast.Module, scopes: Scopes) -> dict[ast.AST, Variable]:
    """Each `def`, and each lambda that is assigned to a name, if its name is only ever bound to functions."""
    functions: dict[ast.AST, ast.AST] = {}
    for node in walk_evaluated(tree):
        if isinstance(node, ast.FunctionDef):
            functions[node] = node
        elif isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Lambda):
            functions[node.targets[0] if isinstance(node, ast.Assign) else node.target] = node.value
    return {
        functions[binding]: variable
        for variable in scopes.variables()
        if all(binding in functions for binding in variable.bindings)
        for binding in variable.bindings
    }


def _path(start: Variable, goal: Variable, uses: dict[Variable, list[Variable]]) -> list[Variable] | None:
    paths = {start: [start]}
    waiting = [start]
    while waiting and goal not in paths:
        current = waiting.pop()
        for used in uses[current]:
            if used not in paths:
                paths[used] = [*paths[current], used]
                waiting.append(used)
    return paths.get(goal)
