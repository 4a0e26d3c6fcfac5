"""Git's ignore rules. The last pattern that matches a path decides, and deeper files come later."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from planlang_client.errors import InputError
from planlang_client.files.text import read_text


@dataclass(frozen=True)
class _Pattern:
    regex: re.Pattern[str]
    ignores: bool
    folders_only: bool
    # The folder that it is relative to, with a final slash. None if it matches a name at any depth.
    base: str | None


@dataclass(frozen=True)
class IgnoreRules:
    """The rules in force in one folder. Paths are absolute."""

    _patterns: tuple[_Pattern, ...] = ()

    @classmethod
    def above(cls, folder: Path) -> "IgnoreRules":
        """What `folder` inherits from its repository. Nothing if it is ignored: the user asked for it."""
        top = next((parent for parent in folder.parents if _is_repository(parent)), None)
        rules = cls()
        if top is not None:
            for name in folder.relative_to(top).parts:
                rules, top = rules.inside(top), top / name
                if rules.ignores(top, is_folder=True):
                    return cls()
        return rules

    def inside(self, folder: Path) -> "IgnoreRules":
        """These rules and the folder's own. A nested repository starts afresh."""
        inherited = _patterns_of(_exclude_file(folder), folder) if _is_repository(folder) else self._patterns
        return IgnoreRules(inherited + _patterns_of(folder / ".gitignore", folder))

    def ignores(self, path: Path, *, is_folder: bool) -> bool:
        """Whether the path itself matches. The caller doesn't descend into an ignored folder."""
        whole, name = path.as_posix(), path.name
        for pattern in reversed(self._patterns):
            subject = name if pattern.base is None else whole.removeprefix(pattern.base)
            if (is_folder or not pattern.folders_only) and pattern.regex.fullmatch(subject):
                return pattern.ignores
        return False


def _is_repository(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")


def _exclude_file(repository: Path) -> Path:
    git = repository / ".git"
    # In a worktree or a submodule, `.git` is a file that names the real folder.
    if pointer := _settings_text(git).strip():
        git = repository / pointer.removeprefix("gitdir: ")
        git /= _settings_text(git / "commondir").strip()
    return git / "info" / "exclude"


def _settings_text(path: Path) -> str:
    try:
        return read_text(path) if path.is_file() else ""
    except (InputError, OSError):
        return ""


def _patterns_of(file: Path, folder: Path) -> tuple[_Pattern, ...]:
    base = folder.as_posix().rstrip("/") + "/"
    return tuple(filter(None, (_pattern(line, base) for line in _settings_text(file).split("\n"))))


def _pattern(line: str, base: str) -> _Pattern | None:
    """pathspec's patterns also match all that is below a path, which breaks negation. Git's don't.

    So it gets only anchored globs that end in a name, and its expression must match in full.
    """
    if not line.endswith("\\ "):
        line = line.rstrip(" ")
    glob = line.removeprefix("!").removesuffix("/")
    if not glob or line.startswith("#"):
        return None
    anchored = "/" in glob
    glob = re.sub(r"(^|/)(?:\*\*/)+", r"\1**/", glob.removeprefix("/"))
    if glob == "**" or glob.endswith("/**"):
        glob = glob.removesuffix("**").removesuffix("**/") + "**/*"
    if glob.startswith("**/") and "/" not in glob[3:]:
        glob, anchored = glob[3:], False
    try:
        regex = GitIgnoreSpecPattern("/" + glob).regex
    except (ValueError, re.error):
        return None  # To git, a malformed pattern matches nothing.
    if regex is None:
        return None
    return _Pattern(regex, not line.startswith("!"), line.endswith("/"), base if anchored else None)
