"""Every command and option. `handler` names the function that does the command, as `module.function`."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from planlang_client.cli import values
from planlang_client.errors import InputError

_ABOUT = "A lead model writes a big job as a short program; planlang prices it and runs it with many workers."
_FIRST_STEPS = (
    "Start with `planlang demo`, which needs no key. `planlang COMMAND --help` lists a command's options."
)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # With abbreviations, every new option could break somebody's script.
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise InputError("BAD_USAGE", f"{message}\nSee `{self.prog} --help`.")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"planlang {version('planlang')}")
        parser.exit()


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = build_parser()
    options = parser.parse_args(arguments)
    if options.handler is None:
        parser.print_help()
        parser.exit(2)
    return options


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="planlang", description=_ABOUT, epilog=_FIRST_STEPS)
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    parser.set_defaults(handler=None, config=None, server=None, token_file=None, ca_file=None)
    _shared_options(parser)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    _starting_commands(commands)
    _run_commands(commands)
    _ledger_commands(commands)

    doctor = _command(
        commands, "doctor", "doctor.doctor", "Try the configuration, each model and the sandbox"
    )
    doctor.add_argument("--offline", action="store_true", help="call no model")
    serve = _command(commands, "serve", "serving.serve", "Run long-lived services, for use with --server")
    serve.add_argument("service", nargs="?", choices=("kernel", "interpreter"), help="both by default")
    serve.add_argument("--listen", type=values.name, metavar="ADDRESS", help="HOST:PORT or unix:PATH")
    serve.add_argument(
        "--kernel", type=values.name, metavar="ADDRESS", help="the kernel for the interpreter to use"
    )
    serve.add_argument(
        "--tokens", type=values.path, metavar="FILE", help="the clients' tokens, as lines of NAME ROLE TOKEN"
    )
    serve.add_argument(
        "--tls-cert", type=values.path, metavar="FILE", help="a certificate, for any address but loopback"
    )
    serve.add_argument("--tls-key", type=values.path, metavar="FILE", help="that certificate's key")
    return parser


def _starting_commands(commands: Any) -> None:
    _command(
        commands, "demo", "starting.demo", "Audit a bundled sample from recorded answers: no key, no network"
    )

    audit = _command(commands, "audit", "starting.audit", "Find bugs in a folder of source code")
    audit.add_argument("work", type=values.path, metavar="PATH", help="a folder, or one file")
    plan = audit.add_mutually_exclusive_group()
    plan.add_argument(
        "--plan", type=values.name, metavar="FILE", help="run this plan, or `builtin`, in place of the lead's"
    )
    plan.add_argument(
        "--replan", action="store_true", help="have the lead write a new plan, even if one is kept"
    )
    _spending_options(audit)

    check = _command(
        commands, "check", "checking.check", "Report the mistakes in plans, without running them"
    )
    check.add_argument("plans", nargs="+", type=values.path, metavar="PLAN", help="a plan's file")
    _plan_options(check)

    cost = _command(commands, "cost", "checking.cost", "Give the least and the most that plans can cost")
    cost.add_argument("plans", nargs="+", type=values.path, metavar="PLAN", help="a plan's file")
    _plan_options(cost)
    _budget_option(cost)

    run = _command(commands, "run", "starting.run", "Check, rehearse, gate and run a plan")
    run.add_argument("plan", type=values.path, metavar="PLAN", help="the plan's file")
    _plan_options(run)
    run.add_argument("--dry-run", action="store_true", help="stop after the rehearsal, which is free")
    _spending_options(run)


def _run_commands(commands: Any) -> None:
    def about_a_run(name: str, handler: str, summary: str) -> argparse.ArgumentParser:
        command = _command(commands, name, handler, summary)
        command.add_argument("run", type=values.name, metavar="RUN", help="a run's id, or the start of it")
        return command

    _command(commands, "runs", "inspecting.runs", "List the runs, newest first")
    show = about_a_run("show", "inspecting.show", "Show a run's state, plan and workers")
    show.add_argument("--thread", type=values.name, metavar="ID", help="show this worker's conversation")
    about_a_run("watch", "inspecting.watch", "Follow a run until it stops")
    about_a_run("result", "inspecting.result", "Print a run's result, or what exists so far")

    approve = about_a_run("approve", "steering.approve", "Start a held run")
    _allow_option(approve, "the most that the run may spend in all (default: its budget)")
    _detach_option(approve)
    about_a_run("refuse", "steering.refuse", "End a held run for good")
    about_a_run("cancel", "steering.cancel", "Stop a run; it can be resumed")

    resume = about_a_run("resume", "steering.resume", "Carry on after a pause, a cancel or a crash")
    _allow_option(resume, "a new allowance: the most that the run may spend in all")
    resume.add_argument("--yes", "-y", action="store_true", help="raise the allowance to the budget")
    resume.add_argument("--max-agents", type=values.whole_number(1), metavar="N", help="a new worker limit")
    resume.add_argument("--retry-failed", action="store_true", help="ask the failed workers again")
    _detach_option(resume)


def _ledger_commands(commands: Any) -> None:
    summary = "Look after the ledger of paid answers"
    ledger = commands.add_parser("ledger", help=summary, description=summary + ".")
    _shared_options(ledger)
    actions = ledger.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _command(actions, "stats", "ledger.stats", "Show what the ledger holds")
    export = _command(actions, "export", "ledger.export", "Write the answers to a recording")
    export.add_argument("file", type=values.path, metavar="FILE", help="the recording to write")
    export.add_argument("--run", type=values.name, metavar="RUN", help="only the answers that this run used")
    load = _command(actions, "import", "ledger.load", "Add a recording's answers to the ledger")
    load.add_argument("file", type=values.path, metavar="FILE", help="the recording to read")
    prune = _command(
        actions, "prune", "ledger.prune", "Remove old finished runs, and answers that no other run uses"
    )
    prune.add_argument(
        "--older-than", type=values.whole_number(0), default=30, metavar="DAYS", help="(default: %(default)s)"
    )
    prune.add_argument("--dry-run", action="store_true", help="count, and remove nothing")


def _command(commands: Any, name: str, handler: str, summary: str) -> argparse.ArgumentParser:
    command: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary + ".")
    command.set_defaults(handler=handler)
    _shared_options(command)
    return command


def _shared_options(parser: argparse.ArgumentParser) -> None:
    # Without defaults of their own, these keep a value that was given before the command's name.
    group = parser.add_argument_group("options of every command", argument_default=argparse.SUPPRESS)
    group.add_argument("--json", action="store_true", help="print one JSON object per line")
    group.add_argument("--config", type=values.path, metavar="FILE", help="the planlang.toml to use")
    group.add_argument(
        "--server", type=values.name, metavar="ADDRESS", help="use the services of `planlang serve`"
    )
    group.add_argument(
        "--token-file", type=values.path, metavar="FILE", help="holds the token (default: PLANLANG_TOKEN)"
    )
    group.add_argument(
        "--ca-file", type=values.path, metavar="FILE", help="who vouches for the server's certificate"
    )


def _plan_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--work", type=values.path, metavar="PATH", help="a folder, a file, or a .csv, .tsv or .jsonl table"
    )
    command.add_argument(
        "--arg",
        type=values.plan_argument,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="one of the plan's `args`: JSON, or else text",
    )


def _budget_option(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--budget",
        type=values.amount,
        metavar="N",
        help="the most it may cost (default: 5 USD, or 1,000 calls)",
    )


def _spending_options(command: argparse.ArgumentParser) -> None:
    _budget_option(command)
    command.add_argument("--yes", "-y", action="store_true", help="approve up to the budget")
    _allow_option(command, "approve up to this amount")
    command.add_argument(
        "--replicate",
        type=values.whole_number(0),
        default=0,
        metavar="N",
        help="ask every question afresh, as repeat N",
    )
    command.add_argument(
        "--replay", action="store_true", help="answer from the ledger only; a miss is an error"
    )
    _detach_option(command)


def _allow_option(command: argparse.ArgumentParser, meaning: str) -> None:
    command.add_argument("--allow", type=values.amount, metavar="N", help=meaning)


def _detach_option(command: argparse.ArgumentParser) -> None:
    command.add_argument("--detach", action="store_true", help="leave the run going in the background")
