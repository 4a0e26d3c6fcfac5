"""Which steps are so alike that the outcome of one can serve for another."""

import marshal
from typing import Any, NamedTuple

from planlang_interpreter.rehearsal.sample import EXTENTS
from planlang_interpreter.sandbox.pipes import Pipes

# The words that start one worker and change nothing, each with the arguments in which like steps may differ.
_CONTENT = {
    "agent": ("prompt", "system", "data", "label", "sample"),
    "ask_each": ("prompt", "items", "rows", "sample"),
    "combine": ("prompt", "items"),
    "examine": ("prompt", "shard", "sample"),
    "scan": ("shard", "sample"),
}
# About what a prompt holds besides its content. Without it, tiny prompts would fall into many classes.
_FRAME_BYTES = 256
# The last format without back references, in which equal values have equal bytes.
_MARSHAL_VERSION = 2


class Likeness(NamedTuple):
    kind: tuple[object, ...]
    """The word, its place in the plan, and all that shapes its answer."""
    size_class: int


class _Extent(NamedTuple):
    path: str
    first: int
    last: int
    size: int


class Comparer:
    def __init__(self, pipes: Pipes) -> None:
        self._pipes = pipes
        self._extents: dict[str, _Extent] = {}

    def likeness(self, word: str, arguments: dict[str, Any], line: int, phase: str) -> Likeness | None:
        """`None` for a step that only the interpreter can judge, such as one with a faulty argument."""
        if word not in _CONTENT:
            return None
        form = arguments.copy()
        content = [form.pop(name) for name in _CONTENT[word]]
        if word == "agent" and not any(content[:3]):
            return None
        try:
            shape = marshal.dumps(form, _MARSHAL_VERSION)
            size = _FRAME_BYTES + len(marshal.dumps(content, _MARSHAL_VERSION))
            if "shard" in arguments:
                size += sum(extent.size for extent in self._extents_of(arguments["shard"]))
        except ValueError:
            return None
        items = len(arguments["items"]) if word == "ask_each" else 0
        # By its first three bits, so sizes in one class differ by at most a quarter.
        dropped = size.bit_length() - 3
        return Likeness((word, line, phase, shape, items), size >> dropped << dropped)

    def move(self, findings: list[dict[str, Any]], shard: list[str]) -> None:
        """Puts a copied scan's findings in this shard, or `dedupe` would take them for the original's."""
        extents = self._extents_of(shard)
        for finding in findings:
            path, first, last, _ = extents[finding["line"] % len(extents)]
            finding["file"], finding["line"] = path, first + finding["line"] % (last - first + 1)

    def _extents_of(self, shard: list[str]) -> list[_Extent]:
        """Raises `ValueError` for an entry that is not in the work."""
        if unknown := [entry for entry in shard if entry not in self._extents]:
            found = self._pipes.query(EXTENTS, {"entries": unknown, "all_files": not self._extents})
            self._extents |= {entry: _Extent(*extent) for entry, extent in found.items()}
        return [self._extents[entry] for entry in shard]
