"""A worker's edits. They are its own until it answers, so one that fails leaves nothing half done."""

from collections.abc import Sequence
from typing import NamedTuple

from planlang_interpreter.words.scratch.copy import Snapshot
from planlang_proto.secrets import REDACTED


class Unapplicable(Exception):
    pass


class Edit(NamedTuple):
    path: str
    old: str
    """Empty to make a new file."""
    new: str

    def applied_to(self, snapshot: Snapshot) -> Snapshot:
        path, text = self.path, snapshot.text(self.path)
        if self.new.count(REDACTED) > self.old.count(REDACTED):
            raise Unapplicable(f"{REDACTED} stands for a secret. Edit around it")
        if not self.old:
            taken = [*snapshot.paths, *snapshot.folder.originals, *snapshot.skipped]
            if not path or any(_overlap(path, other.rstrip("/")) for other in taken):
                raise Unapplicable(f"{path!r} can't be a new file. To change a file, give its `old` text")
            return snapshot.with_texts({path: self.new})
        if text is None:
            raise Unapplicable(f"the work has no file {path!r}. To make one, leave `old` empty")
        if (count := text.count(self.old)) != 1:
            advice = "Add lines around it" if count else "Copy it exactly, without the line numbers"
            raise Unapplicable(f"`old` stands {count} times in {path}, and must stand once. {advice}")
        return snapshot.with_texts({path: text.replace(self.old, self.new)})


def merged(edits: Sequence[Edit], own: Snapshot, latest: Snapshot) -> dict[str, str | None]:
    """The texts that a worker's edits give on top of what others have changed meanwhile."""
    paths = {edit.path for edit in edits if own.text(edit.path) != latest.text(edit.path)}
    for edit in edits:
        if edit.path in paths:
            latest = edit.applied_to(latest)
    return {path: latest.text(path) for path in sorted(paths)}


def _overlap(path: str, other: str) -> bool:
    return path == other or path.startswith(f"{other}/") or other.startswith(f"{path}/")
