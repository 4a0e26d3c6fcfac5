"""Why every loop ends: steps are counted, and a collection can't grow under its iterator.

Python already stops a loop over a dict or set that changes size. Lists are watched here.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any


class LoopLimit(BaseException):
    """The plan looped too often. Not an `Exception`, so that it ends the run and not just one thunk."""


def watched(items: Any) -> Any:
    """Something that iterates as `items` does, but fails if it is a list whose length has changed."""
    return watch(iter(items), items) if isinstance(items, list) else items


def watch(iterator: Iterator[Any], items: list[Any]) -> Iterator[Any]:
    length = len(items)  # Read at the first step: until then, nothing is looping.
    for item in iterator:
        if len(items) != length:
            break
        yield item
    if len(items) != length:
        raise RuntimeError("list changed size during iteration: loop over a copy, such as list(items)")


def step_counter(max_steps: int) -> Callable[[Iterable[Any]], Iterator[Any]]:
    """The hook that the loops of one run take their items from."""
    steps = 0

    def counted(iterator: Iterator[Any]) -> Iterator[Any]:
        nonlocal steps
        for item in iterator:
            steps += 1
            if steps > max_steps:
                raise LoopLimit(f"the plan's loops took more than {max_steps:,} steps")
            yield item

    # `iter` runs now, not at the first step: a generator expression takes its outermost iterator at once.
    return lambda items: counted(iter(watched(items)))
