"""A review's matrix, for a person."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.text import Text

from planlang_client.jobs.review.checklist import Checklist
from planlang_client.jobs.review.result import VERDICTS, Cell
from planlang_client.reports.lines import heading, line, paths_by_reason, table
from planlang_client.reports.wording import count

_STYLES = {"pass": "green", "fail": "bold red", "unclear": "yellow", "error": "red"}
_DOCUMENTS_SHOWN, _CHECKS_SHOWN, _CELLS_SHOWN = 30, 12, 20


def checklist_lines(checklist: Checklist, name: str) -> Iterator[Text]:
    yield line(("Checklist", "bold"), f"  {name}: {count(len(checklist.checks), 'check')}")
    yield from paths_by_reason({place: f"skipped ({why})" for place, why in checklist.skipped.items()})


def review_lines(cells: Sequence[Cell], checks: Sequence[str]) -> Iterator[Text]:
    by_document = {name: list(group) for name, group in groupby(cells, lambda cell: cell.document)}
    verdicts = Counter(cell.verdict for cell in cells)
    tally = ", ".join(f"{verdicts[name]:,} {name}" for name in VERDICTS if verdicts[name])
    yield heading(f"{count(len(by_document), 'document')} by {count(len(checks), 'check')}", tally)
    if len(by_document) <= _DOCUMENTS_SHOWN and len(checks) <= _CHECKS_SHOWN:
        rows = (
            [name, *((cell.verdict.replace("not applicable", "n/a"), _style(cell)) for cell in group)]
            for name, group in by_document.items()
        )
        yield from table(("", *(str(number + 1) for number in range(len(checks)))), rows, indent=2)
        yield line()
        yield from (line((f"  {number}. ", "dim"), check) for number, check in enumerate(checks, 1))
    doubts = [cell for verdict in ("fail", "unclear") for cell in cells if cell.verdict == verdict]
    for cell in doubts[:_CELLS_SHOWN]:
        yield from _cell_lines(cell)
    if len(doubts) > _CELLS_SHOWN:
        yield line((f"and {len(doubts) - _CELLS_SHOWN:,} more that fail or are unclear", "dim"))
    if errors := {cell.document: cell.reason for cell in cells if cell.verdict == "error"}:
        yield heading(f"{count(len(errors), 'document')} not wholly reviewed")
        for name, reason in list(errors.items())[:_CELLS_SHOWN]:
            yield line((f"  {name}: ", "red"), reason)
        if len(errors) > _CELLS_SHOWN:
            yield line((f"  and {len(errors) - _CELLS_SHOWN:,} more", "dim"))


def _cell_lines(cell: Cell) -> Iterator[Text]:
    yield line()
    place = f", {cell.place}" if cell.place else ""
    yield line((cell.verdict.upper(), _style(cell)), "  ", (cell.document + place, "bold"), "  ", cell.check)
    if cell.quote:
        yield line(f'  "{cell.quote}"')
    yield line("  ", cell.reason)
    notes = {
        "by absence: every part was read": cell.basis == "absence",
        f"second opinion {cell.second_opinion}": cell.second_opinion,
        f"from worker {''.join(cell.workers[:1])}": cell.workers,
    }
    yield line(("  " + ", ".join(note for note, holds in notes.items() if holds), "dim"))


def _style(cell: Cell) -> str:
    return _STYLES.get(cell.verdict, "dim")
