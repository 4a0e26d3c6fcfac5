"""Packing sized items into groups of bounded size, and cutting long files into pieces.

Every changed shard is paid for again, so stable packing keeps an edit's effect near the edit. Items stay
in order. Of all the places where a group would be well filled, it ends at the one whose name hashes
lowest. That choice rarely changes when a size does, and where it does, later groups soon fall back on the
same places.
"""

import zlib
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

_WELL_FILLED = 0.7


def pack_stable(sizes: dict[str, int], capacity: int) -> list[list[str]]:
    names = list(sizes)
    cuts = _cut(list(sizes.values()), capacity, lambda index: _hash(names[index]))
    return [names[start:end] for start, end in cuts]


def pack_tight(sizes: dict[str, int], capacity: int) -> list[list[str]]:
    """Best fit, largest first: few groups, but an edit may change many."""
    groups: list[list[str]] = []
    rooms: list[tuple[int, int]] = []
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        fit = bisect_left(rooms, (sizes[name], 0))
        if fit == len(rooms):
            groups.append([])
            room, group = capacity, len(groups) - 1
        else:
            room, group = rooms.pop(fit)
        groups[group].append(name)
        insort(rooms, (room - sizes[name], group))
    position = {name: index for index, name in enumerate(sizes)}
    ordered = [sorted(group, key=position.__getitem__) for group in groups]
    return sorted(ordered, key=lambda group: position[group[0]])


def cut_lines(lines: Sequence[str], sizes: Sequence[int], capacity: int) -> Iterator[tuple[int, int]]:
    """Half-open ranges of lines. A piece starts, where it can, at an outer definition or a paragraph."""

    def preference(index: int) -> tuple[bool, bool, int, int]:
        line = lines[index]
        indent = len(line) - len(line.lstrip())
        return not line.strip(), bool(lines[index - 1].strip()), indent, _hash(line)

    return _cut(sizes, capacity, preference)


def _cut(
    sizes: Sequence[int], capacity: int, preference: Callable[[int], int | tuple[int, ...]]
) -> Iterator[tuple[int, int]]:
    """The next group starts at the index of lowest `preference`. An item above the capacity stands alone."""
    before = [0, *accumulate(sizes)]
    start = 0
    while start < len(sizes):
        end = max(bisect_right(before, before[start] + capacity) - 1, start + 1)
        if end < len(sizes):
            earliest = max(bisect_left(before, before[start] + capacity * _WELL_FILLED), start + 1)
            end = min(range(earliest, end + 1), key=preference, default=end)
        yield start, end
        start = end


def _hash(text: str) -> int:
    # A checksum of similar names is too regular by itself; the multiplication scatters it.
    return zlib.crc32(text.encode(errors="replace")) * 2654435761 % 2**32
