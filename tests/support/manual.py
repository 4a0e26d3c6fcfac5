"""Does what a page of the manual says, so that its commands can't go stale.

The line that opens a fenced block says what to do with it. Readers see only its first word.

    ```sh                   each command is run; it must exit with 0, or with N if it ends in `# exits with N`
    ```sh untested          left alone, as for an installation
    ```toml file=NAME       saved under that name, whatever its language

`cd` and `export` hold for later commands, and `data/` is a copy of the repository's.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.cli import write_files

ROOT = Path(__file__).parents[2]
_BLOCK = re.compile(r"^```(\S*) *(.*)\n((?:.*\n)*?)```$", re.MULTILINE)


def blocks(page):
    """The language, note and text of each fenced block of `docs/PAGE`."""
    return _BLOCK.findall((ROOT / "docs" / page).read_text(encoding="utf-8"))


def follow(page, cli, **placeholders):
    """Runs `docs/PAGE` in `cli`'s folder and against its endpoint. Gives an `Outcome` for each command.

    `RUN` in a command stands for the last run that an earlier one named. Each of `placeholders` is another
    such word, with its text, or a function from the outcomes so far to its text.
    """
    shell, outcomes = Shell(cli), []
    for language, note, text in blocks(page):
        if note.startswith("file="):
            write_files(cli.folder, {note.removeprefix("file="): text})
        elif language == "sh" and note != "untested":
            for command in re.findall(r"^[^#\s](?:.*\\\n)*.*", text, re.MULTILINE):
                outcomes.append(shell(_filled(command, {"RUN": _last_run, **placeholders}, outcomes)))
                wanted = re.search(r"# exits with (\d)", command)
                assert outcomes[-1].code == (int(wanted[1]) if wanted else 0), (command, outcomes[-1])
    assert outcomes, f"{page} has no commands"
    return outcomes


class Shell:
    """`shell("planlang runs | head -1")` runs in bash, where `planlang` is `cli`."""

    def __init__(self, cli):
        self._cli, self._state = cli, cli.folder / ".shell" / "state"
        server = ["--server", cli.server] if cli.server else []
        program = f'exec {shlex.quote(sys.executable)} -P -m planlang_client "$@" {shlex.join(server)}'
        path = f"export PATH={shlex.quote(str(self._state.parent))}:$PATH"
        write_files(self._state.parent, {"planlang": f"#!/bin/sh\n{program}\n", "state": path})
        (self._state.parent / "planlang").chmod(0o700)

    def __call__(self, command):
        for name in re.findall(r"(?<![\w/])data/[\w-]+", command):
            if (ROOT / name).is_dir() and not (self._cli.folder / name).exists():
                shutil.copytree(ROOT / name, self._cli.folder / name)
        state = shlex.quote(str(self._state))
        save = shlex.quote(f'{{ export -p; printf "cd %q\\n" "$PWD"; }} > {state}')
        process = subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", f". {state}; trap {save} EXIT\n{command}"],
            cwd=self._cli.folder,
            env=self._cli.env,
            encoding="utf-8",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            process_group=0,
        )
        try:
            return self._cli.finish(process)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)  # The shell's children outlive it.
            raise


def _filled(command, placeholders, outcomes):
    for word, text in placeholders.items():
        if re.search(rf"\b{word}\b", command):
            parts = re.split(rf"\b{word}\b", command)
            command = (text(outcomes) if callable(text) else text).join(parts)
    return command


def _last_run(outcomes):
    said = "\n".join(outcome.out + outcome.err for outcome in outcomes)
    return re.findall(r'(?:^Run |"run_id": ")([0-9a-f]{6,})', said, re.MULTILINE)[-1]
