"""The five tools, over one worker's own view of the scratch copy."""

import json
import posixpath
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from pathspec import GitIgnoreSpec

from planlang.work import Original
from planlang.work.tokens import size_of
from planlang_interpreter.text import clip, clip_middle, sendable
from planlang_interpreter.words.scratch.copy import Snapshot
from planlang_interpreter.words.scratch.patch import encoded
from planlang_interpreter.words.scratch.tools.edits import Edit, Unapplicable
from planlang_interpreter.workers.replies import read_json
from planlang_interpreter.workers.schema import Schema
from planlang_interpreter.workers.time_limit import TimeLimit, TooSlow
from planlang_proto.secrets import redact

_LINE_BYTES = 1000
_GREP_SECONDS = 2.0
_NOTICE_BYTES = 150
_NAME_BYTES = 255


class InvalidCall(Exception):
    """The call breaks the rules. One that is only unlucky, such as reading a missing file, is not invalid."""


@cache
def _definitions() -> dict[str, Any]:
    text = (files(__package__) / "prompts" / "tools.json").read_text(encoding="utf-8")
    return {tool["name"]: tool for tool in json.loads(text)}


class Toolbox:
    def __init__(
        self,
        names: Sequence[str],
        editable: Sequence[str],
        snapshot: Snapshot,
        run: Callable[[Snapshot, str], Awaitable[str]],
        output_bytes: int,
    ) -> None:
        self.names, self.snapshot = names, snapshot
        self.edits: list[Edit] = []
        self._editable, self._run, self._output_bytes = editable, run, output_bytes

    @property
    def definitions(self) -> str:
        tools = [{"type": "function", "function": _definitions()[name]} for name in self.names]
        return json.dumps(tools, separators=(",", ":"))

    async def use(self, name: str, arguments: str) -> str:
        if name not in self.names:
            raise InvalidCall(f"you have no tool {clip(name, 60)!r}. Yours are {', '.join(self.names)}")
        given, problems = read_json(arguments or "{}", Schema.of(_definitions()[name]["parameters"]))
        if problems:
            raise InvalidCall(f"the arguments of {name} are wrong: {'; '.join(problems[:3])}")
        given = {key: value for key, value in given.items() if value is not None}
        if name == "run":
            output = await self._run(self.snapshot, given["command"])
        else:
            tools: dict[str, Callable[..., str]]
            tools = {"ls": self._ls, "read": self._read, "grep": self._grep, "edit": self._edit}
            output = tools[name](**given | {"path": _inside(given.get("path", ""))})
        return clip_middle(redact(output), self._output_bytes)

    def _ls(self, path: str) -> str:
        counts: dict[str, int] = {}
        for file in self._under(path):
            name, slash, _ = file.removeprefix(f"{path}/").partition("/") if file != path else (file, "", "")
            entry = posixpath.join(path, name) + slash if file != path else file
            counts[entry] = counts.get(entry, 0) + (1 if slash else len(self.snapshot.redacted_lines(file)))
        listed = (
            f"{name} ({n} {'file' if name.endswith('/') else 'line'}{'s' * (n != 1)})"
            for name, n in counts.items()
        )
        return self._as_many_as_fit(listed, lambda _: "Use grep to find a file.") or _missing(path)

    def _read(self, path: str, start: int = 1, end: int | None = None) -> str:
        if self.snapshot.text(path) is None:
            return _missing(path)
        lines = self.snapshot.redacted_lines(path)
        chosen = range(len(lines))[start - 1 : end]
        numbered = (f"{number}| {lines[index]}" for number, index in enumerate(chosen, start))
        shown = self._as_many_as_fit(numbered, lambda count: f"Read on with start={start + count}.")
        return f"=== {path} ({len(lines)} lines) ===\n{shown}"

    def _grep(self, pattern: str, path: str) -> str:
        if not (paths := self._under(path)):
            return _missing(path)
        try:
            with TimeLimit(_GREP_SECONDS):
                search = re.compile(pattern).search
                found = (
                    f"{file}:{number}| {line}"
                    for file in paths
                    for number, line in enumerate(self.snapshot.redacted_lines(file), 1)
                    if search(line)
                )
                return self._as_many_as_fit(found, lambda _: "Narrow the search.") or "No line matches."
        except (re.error, ValueError, OverflowError, RecursionError) as error:
            raise InvalidCall(f"the pattern is no regular expression: {error}") from None
        except TooSlow:
            return "The search took too long. Use a simpler pattern, or a smaller folder."

    def _edit(self, path: str, old: str, new: str) -> str:
        if not GitIgnoreSpec.from_lines(self._editable).match_file(path):
            raise InvalidCall(f"you may not edit {path!r}, only {' '.join(self._editable)}")
        edit = Edit(path, old.replace("\r\n", "\n"), new.replace("\r\n", "\n"))
        original = self.snapshot.folder.originals.get(path, Original())
        try:
            encoded(edit.new, original, "strict")
            self.snapshot = edit.applied_to(self.snapshot)
        except UnicodeError:
            return f"Not edited: {path} is saved as {original.encoding}, which lacks one of those characters."
        except Unapplicable as problem:
            return f"Not edited: {problem}."
        self.edits.append(edit)
        return f"{'Edited' if old else 'Created'} {path}."

    def _under(self, path: str) -> list[str]:
        return [
            file for file in self.snapshot.paths if file == path or not path or file.startswith(f"{path}/")
        ]

    def _as_many_as_fit(self, lines: Iterable[str], advice: Callable[[int], str]) -> str:
        shown: list[str] = []
        room = self._output_bytes - 2 * _NOTICE_BYTES
        for line in lines:
            line = clip(line, min(_LINE_BYTES, self._output_bytes // 2))
            room -= size_of(line) + 1
            if room < 0 and shown:
                return "\n".join([*shown, f"[There is more. {advice(len(shown))}]"])
            shown.append(line)
        return "\n".join(shown)


def _inside(path: str) -> str:
    """As the work names it; empty for the whole folder. It is only ever a key, never opened."""
    plain = posixpath.normpath(path or ".")
    parts = plain.split("/")
    if plain != "/" and (
        plain.startswith(("/", "~")) or parts[0] == ".." or re.search(r"[\x00-\x1f\\]", plain)
    ):
        raise InvalidCall(f"{clip(path, 200)!r} is outside the work. Give a path relative to its top folder")
    if plain != sendable(plain) or max(map(size_of, parts)) > _NAME_BYTES:
        raise InvalidCall(f"no file can have the name {clip(path, 200)!r}")
    if ".git" in map(str.lower, parts):
        raise InvalidCall("version control data is no part of the work")
    return "" if plain in (".", "/") else plain


def _missing(path: str) -> str:
    return f"The work has no file {path!r}. Use ls or grep to find one."
