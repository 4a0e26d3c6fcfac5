"""The `bench` commands."""

from typing import Any

from planlang_client.cli.options import values
from planlang_client.cli.options.common import add_command, shared_options


def add_commands(commands: Any) -> None:
    summary = "Measure plans and models on planted bugs"
    bench = commands.add_parser("bench", help=summary, description=summary + ".")
    shared_options(bench)
    actions = bench.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _add_build(actions)
    _add_score(actions)


def _add_build(actions: Any) -> None:
    build = add_command(actions, "build", "bench.build", "Plant proven bugs in a library, and hide the key")
    build.add_argument(
        "source",
        nargs="?",
        type=values.path,
        metavar="SOURCE",
        help="a folder of Python with doctests, or a recipe (default: download algorithms and networkx)",
    )
    build.add_argument("--out", type=values.path, required=True, metavar="DIR", help="the folder to write")
    build.add_argument(
        "--bugs", type=values.whole_number(1), default=72, metavar="N", help="(default: %(default)s)"
    )
    build.add_argument(
        "--seed", type=values.whole_number(0), default=1, metavar="N", help="(default: %(default)s)"
    )
    build.add_argument(
        "--only",
        type=values.name,
        action="append",
        default=[],
        metavar="PATH",
        help="use only this folder or file of the library; may be repeated",
    )
    build.add_argument(
        "--allow-unconfined",
        action="store_true",
        help="run the library's examples even where this system can't confine them",
    )


def _add_score(actions: Any) -> None:
    score = add_command(
        actions, "score", "bench.score", "Give an audit's recall and precision, and its losses"
    )
    score.add_argument("benchmark", type=values.path, metavar="DIR", help="a folder that `bench build` wrote")
    score.add_argument(
        "audit",
        type=values.path,
        metavar="RUN_OR_FILE",
        help="a run's id, a file with its --json output, or a JSON list of findings",
    )
