"""Taking back one change to a text that others may have changed since."""

from planlang_interpreter.words.scratch.line_matcher import LineMatcher


def undone(before: str | None, after: str, now: str | None) -> str | None:
    """`now` without the change from `before` to `after`. If later changes touch its lines, they go too."""
    if before is None or now is None or now == after:
        return before
    old, changed, lines = (text.splitlines(keepends=True) for text in (before, after, now))
    untouched = LineMatcher(changed, lines, autojunk=False).get_matching_blocks()
    changes = LineMatcher(changed, old, autojunk=False).get_opcodes()
    for kind, start, end, old_start, old_end in reversed(changes):
        if kind == "equal":
            continue
        shifts = [
            block.b - block.a for block in untouched if block.a <= start and end <= block.a + block.size
        ]
        if not shifts:
            return before
        lines[start + shifts[0] : end + shifts[0]] = old[old_start:old_end]
    return "".join(lines)
