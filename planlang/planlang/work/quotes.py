"""Finding a quote in a text, whatever its white space and typography."""

import re
import unicodedata
import zlib
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

_BROKEN_WORD = re.compile(r"(?<=[^\W\d_])-$")
# Quotation marks, dashes, invisible characters, the ellipsis and ligatures, as a model would type them.
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u00ad\u200b\u2060\ufeff", "")
    | {mark: unicodedata.normalize("NFKC", mark) for mark in "\u2026\ufb00\ufb01\ufb02\ufb03\ufb04"}
)
# The index holds the q-gram of `_GRAM` bytes at every `_STRIDE`th byte.
_GRAM, _STRIDE = 12, 4
# Building the index takes as long as reading the text about this many times.
_READINGS_BEFORE_INDEXING = 100
_SHORT_BYTES = 100_000


class QuoteFinder:
    def __init__(self, lines: Sequence[str]) -> None:
        squeezed = list(map(_squeezed, lines))
        # Whoever quotes a typeset page joins the words that were broken at a line's end.
        mended = [_BROKEN_WORD.sub("", line) if line.endswith("-") else line for line in squeezed]
        self._forms = [_Joined(squeezed)] + ([_Joined(mended)] if mended != squeezed else [])

    def line_of(self, quote: str, first: int, last: int) -> int | None:
        """Where the quote first starts, if all of it is within those lines. They count from 1."""
        wanted = _encoded(_squeezed(quote))
        found = (form.line_of(wanted, first, last) for form in self._forms if wanted)
        return next(filter(None, found), None)


class _Joined:
    """Lines with nothing between them, in UTF-8, where a match can only start at a character's start."""

    def __init__(self, lines: list[str]) -> None:
        encoded = list(map(_encoded, lines))
        self._data = b"".join(encoded)
        self._starts = array("Q", accumulate(map(len, encoded), initial=0))
        self.bytes_read = 0
        """By all searches so far."""

    def line_of(self, wanted: bytes, first: int, last: int) -> int | None:
        start, end = self._starts[first - 1], self._starts[last]
        if end - start > _SHORT_BYTES and self.bytes_read > _READINGS_BEFORE_INDEXING * len(self._data):
            start = max(start, self._earliest(wanted))
        offset = self._data.find(wanted, start, end)
        self.bytes_read += max(0, (end if offset < 0 else offset) - start)
        return None if offset < 0 else bisect_right(self._starts, offset)

    def _earliest(self, wanted: bytes) -> int:
        """No match starts before this, which is nearly always a match, or past the end if there is none.

        In a match, every `_STRIDE`th q-gram is indexed, so none of those comes before its own first place.
        """
        places = self._first_places

        def bound(shift: int) -> int:
            offsets = range(shift, len(wanted) - _GRAM + 1, _STRIDE)
            starts = (places[zlib.crc32(wanted[at : at + _GRAM]) % len(places)] - at for at in offsets)
            return max(starts, default=0)

        return min(map(bound, range(_STRIDE)))

    @cached_property
    def _first_places(self) -> Sequence[int]:
        """By a q-gram's hash. Where several collide, the earliest stands."""
        data, slots = self._data, len(self._data) | 1
        places = array("I", [len(data)]) * slots
        for at in reversed(range(0, len(data), _STRIDE)):
            places[zlib.crc32(data[at : at + _GRAM]) % slots] = at
        return places


def _squeezed(text: str) -> str:
    plain = text if text.isascii() else unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY)
    return "".join(plain.split())


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
