"""Python's scoping, as data. It reports nothing, so any phase can use it.

One walk records where each name is bound and read. A name bound anywhere in a scope is that scope's
throughout, so reads are resolved after the walk. Defaults, and the first iterable of a comprehension, belong
to the scope outside.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from planlang.syntax.walking import evaluated_children

Function = ast.FunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Binding = ast.Name | ast.arg | ast.FunctionDef


@dataclass(eq=False)
class Variable:
    name: str
    scope: Scope
    bindings: list[Binding] = field(default_factory=list)


@dataclass(eq=False)
class Scope:
    node: ast.Module | Function | Comprehension
    parent: Scope | None
    variables: dict[str, Variable] = field(default_factory=dict)

    def outwards(self) -> Iterator[Scope]:
        """This scope, then those around it."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def find(self, name: str) -> Variable | None:
        return next((scope.variables[name] for scope in self.outwards() if name in scope.variables), None)


class Scopes:
    def __init__(self, tree: ast.Module) -> None:
        self.top = Scope(tree, None)
        self.opened_by: dict[ast.AST, Scope] = {tree: self.top}
        """The scope of the plan, and of each function and comprehension."""
        self.reads: dict[ast.Name, Scope] = {}
        """Each name that is read, with the scope that it stands in."""
        self._visit(tree, self.top)
        self._variables: dict[Binding, Variable | None] = {
            name: scope.find(name.id) for name, scope in self.reads.items()
        }
        self._variables |= {
            binding: variable for variable in self.variables() for binding in variable.bindings
        }

    def variable_of(self, node: Binding) -> Variable | None:
        """What a name reads or binds. `None` if the plan doesn't bind it: a word, a built-in or a mistake."""
        return self._variables.get(node)

    def variables(self) -> Iterator[Variable]:
        for scope in self.opened_by.values():
            yield from scope.variables.values()

    def _visit(self, node: ast.AST, scope: Scope) -> None:
        match node:
            case ast.Name(ctx=ast.Load()):
                self.reads[node] = scope
            case ast.Name():
                _bind(node.id, node, scope)
            case ast.AnnAssign(target=ast.Name(), value=None) if scope is self.top:
                pass  # Only in a function does a bare annotation make a variable.
            case ast.FunctionDef() | ast.Lambda():
                self._function(node, scope)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                self._comprehension(node, scope)
            case _:
                for child in evaluated_children(node):
                    self._visit(child, scope)

    def _function(self, node: Function, outer: Scope) -> None:
        if isinstance(node, ast.FunctionDef):
            _bind(node.name, node, outer)
        inner = self.opened_by[node] = Scope(node, outer)
        for part in evaluated_children(node.args):
            if isinstance(part, ast.arg):
                _bind(part.arg, part, inner)
            else:
                self._visit(part, outer)
        for part in node.body if isinstance(node, ast.FunctionDef) else [node.body]:
            self._visit(part, inner)

    def _comprehension(self, node: Comprehension, outer: Scope) -> None:
        inner = self.opened_by[node] = Scope(node, outer)
        for child in evaluated_children(node):
            for part in evaluated_children(child) if isinstance(child, ast.comprehension) else [child]:
                self._visit(part, outer if part is node.generators[0].iter else inner)


def _bind(name: str, binding: Binding, scope: Scope) -> None:
    scope.variables.setdefault(name, Variable(name, scope)).bindings.append(binding)
