"""The lines of a text, each reached without reading those before it."""

from array import array
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import overload


class Lines(Sequence[str]):
    """Without their line ends. It holds where each one starts, and no copy of the text."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __iter__(self) -> Iterator[str]:
        # Not `splitlines`: editors don't count a form feed as a line end.
        return iter(self._text.removesuffix("\n").split("\n"))

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        starts = self._starts
        if isinstance(index, int):
            index -= index < 0  # The last of the starts is no line's.
            return self._text[starts[index] : starts[index + 1] - 1]
        chosen = range(len(self))[index]
        if not chosen or chosen.step != 1:
            return [self[number] for number in chosen]
        return self._text[starts[chosen.start] : starts[chosen.stop] - 1].split("\n")

    @cached_property
    def _starts(self) -> Sequence[int]:
        return array("Q", accumulate((len(line) + 1 for line in self), initial=0))
