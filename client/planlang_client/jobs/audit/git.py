"""Asks git about history, in such a way that a repository's configuration can't make it run a program.

Only commands that read commits and trees are used. Those that look at the working folder would run filters.
"""

import os
import subprocess
from pathlib import Path

from planlang_client.errors import InputError

_SAFE = ("--no-pager", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
# A partial clone fetches what it lacks, through any program that its configuration names.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
# These reach the user's own configuration, which may hold `safe.directory`. No key is among them.
_INHERITED = ("PATH", "HOME", "XDG_CONFIG_HOME", "SUDO_UID", "GIT_CONFIG_", "GIT_CEILING_DIRECTORIES")
_DEEPEN = "fetch its history with `git fetch --unshallow`, or in GitHub Actions with `fetch-depth: 0`"


class Git:
    """Paths are relative to `folder`, and only those inside it are given."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        if self._read("rev-parse", "--is-inside-work-tree").strip() != "true":
            raise InputError("NO_HISTORY", f"{folder} is not in the working folder of a git repository")

    def merge_base(self, ref: str) -> str:
        """The commit at which HEAD left `ref`."""
        shallow = self._read("rev-parse", "--is-shallow-repository").strip() == "true"
        commit = self._commit(ref)
        if not commit:
            advice = "Check its spelling, and that it was fetched"
            if self._commit(f"origin/{ref}"):
                advice = f"Did you mean origin/{ref}?"
            elif shallow:
                advice = f"The clone is shallow: {_DEEPEN}"
            raise InputError("UNKNOWN_REF", f"git knows no commit named {ref!r}. {advice}")
        if base := self._run("merge-base", commit, "HEAD").stdout.decode().strip():
            return base
        if shallow:
            raise InputError(
                "SHALLOW_CLONE", f"the clone is too shallow to show where HEAD left {ref}: {_DEEPEN}"
            )
        raise InputError("NO_HISTORY", f"HEAD and {ref} have no commit in common")

    def entries(self, commit: str) -> dict[str, tuple[str, str]]:
        """The kind and hash at each path. The kind is `blob`, or `commit` for a submodule."""
        rows = (row.split(None, 2) for row in self._read("ls-tree", "-r", "-z", commit).split("\0") if row)
        parted = ((kind, *rest.split("\t", 1)) for _, kind, rest in rows)
        return {path: (kind, digest) for kind, digest, path in parted}

    def renames(self, commit: str) -> dict[str, str]:
        """The old path of each new one, from `commit` to HEAD."""
        command = ("diff-tree", "-r", "-z", "--name-status", "--relative", "--diff-filter=R", "--no-textconv")
        similar = self._run(*command, "-M", commit, "HEAD")
        # A clone without the old files' content can still tell which were only moved.
        found = similar if similar.returncode == 0 else self._run(*command, "-M100%", commit, "HEAD")
        fields = os.fsdecode(found.stdout).split("\0")
        return dict(zip(fields[2::3], fields[1::3], strict=True))

    def _commit(self, ref: str) -> str:
        # In two steps, since a suffix would become part of a ref such as `:/message`.
        found = self._run("rev-parse", "--verify", "--quiet", "--end-of-options", ref).stdout.decode().strip()
        if not found.isalnum():
            return ""
        return self._run("rev-parse", "--verify", "--quiet", f"{found}^{{commit}}").stdout.decode().strip()

    def _read(self, *arguments: str) -> str:
        done = self._run(*arguments)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise InputError("NO_HISTORY", f"git can't read the history of {self._folder}: {said}")
        return os.fsdecode(done.stdout)

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        inherited = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
        try:
            return subprocess.run(
                ["git", *_SAFE, "-C", self._folder, *arguments],
                env=inherited | _OFFLINE,
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
        except OSError as error:
            raise InputError("NO_GIT", f"--since needs git, which can't be run: {error.strerror}") from None
