"""Lists what is public: commands and flags, the Python names and their signatures, and the words of plans.

What may grow is a dict. What may not, such as the arguments that a caller must give, is a list.
"""

import argparse
import ast
import dataclasses
import inspect
import typing
from importlib.metadata import entry_points
from unittest import mock

from plain import show

from planlang_client import sdk, testing


class Found(BaseException):
    """Carries the parser out of the command line, wherever that builds it."""


def root_parser():
    def give(parser, *_):
        raise Found(parser)

    (script,) = entry_points(group="console_scripts", name="planlang")
    try:
        with mock.patch.object(argparse.ArgumentParser, "parse_known_args", give):
            script.load()()
    except Found as found:
        return found.args[0]


def show_command(parser):
    flags, positional = {}, []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                show_command(command)
            continue
        about = {"takes": action.nargs, "repeats": isinstance(action, argparse._AppendAction)}
        if action.default is not argparse.SUPPRESS:
            about["default"] = action.default
        if action.choices:
            about["choices"] = dict.fromkeys(action.choices, True)
        flags |= dict.fromkeys(action.option_strings, about)
        positional += [] if action.option_strings else [about]
    required = [action.option_strings for action in parser._actions if action.required]
    show(parser.prog, {"flags": flags, "positional": dict(enumerate(positional)), "required": required})


def signature_of(function):
    parameters = inspect.signature(function).parameters.values()
    return {
        "positions": {p.name: n for n, p in enumerate(parameters) if p.kind < p.KEYWORD_ONLY},
        "defaults": {p.name: repr(p.default) for p in parameters if p.default is not p.empty},
        "required": sorted(p.name for p in parameters if p.default is p.empty),
    }


def about_class(kind):
    about = {"bases": {base.__name__: True for base in kind.__mro__[1:] if is_public(base)}}
    if dataclasses.is_dataclass(kind):
        about["fields"] = {field.name: True for field in dataclasses.fields(kind)}
    if inspect.isfunction(kind.__init__):
        about["constructor"] = signature_of(kind)
    about["members"] = {
        name: signature_of(member) if inspect.isfunction(member) else True
        for name, member in inspect.getmembers(kind)
        if not name.startswith("_") and not hasattr(Exception, name)
    }
    return about


def is_public(kind):
    return kind.__module__ == "builtins" or kind.__name__ in sdk.__all__ + testing.__all__


def about_word(signature):
    if "(" not in signature:
        return "a value"
    arguments = ast.parse(f"def {signature}: ...").body[0].args
    names = [argument.arg for argument in arguments.args]
    defaults = dict(zip(names[::-1], arguments.defaults[::-1], strict=False))
    defaults |= zip((argument.arg for argument in arguments.kwonlyargs), arguments.kw_defaults, strict=True)
    return {
        "positions": {name: n for n, name in enumerate(names)},
        "defaults": {name: ast.unparse(value) for name, value in defaults.items() if value},
        "required": [name for name in dict.fromkeys([*names, *defaults]) if not defaults.get(name)],
        "takes more": arguments.vararg is not None,
    }


show_command(root_parser())
for module in (sdk, testing):
    for name in module.__all__:
        value = getattr(module, name)
        if typing.get_origin(value) is typing.Literal:
            about = dict.fromkeys(typing.get_args(value), True)
        else:
            about = about_class(value) if inspect.isclass(value) else signature_of(value)
        show(f"{module.__name__}.{name}", about)
with sdk.Client() as client:
    for work in (None, "files", "table"):
        show(
            f"words for {work}",
            {word.name: about_word(word.signature) for word in client.describe(work).words},
        )
