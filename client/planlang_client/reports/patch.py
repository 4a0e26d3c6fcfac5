"""What a person needs to know about the patch that a run has printed."""

import re
from collections.abc import Iterator

from rich.text import Text

from planlang_client._connection.types import Result
from planlang_client.reports.lines import heading, line
from planlang_client.reports.wording import count


def patch_lines(result: Result) -> Iterator[Text]:
    if not result.patch:
        yield heading("No patch", "nothing was edited")
        return
    files = len(re.findall(rb"^diff --git ", result.patch, re.MULTILINE))
    yield heading(
        "Patch", f"{count(files, 'file')}, on standard output, for `git apply`. Your folder is unchanged"
    )
    if result.answers is not None:
        yield line(("  The plan has not reached its end, so the last edits may be unchecked.", "yellow"))
