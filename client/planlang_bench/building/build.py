"""Builds a benchmark: survey the library, plant and prove, hide, test for leaks, test the copy, write."""

import json
import random
import shutil
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from planlang.work import Folder
from planlang.work.tokens import tokens_in
from planlang_bench.building.draft import Draft
from planlang_bench.building.edits import OPERATORS
from planlang_bench.building.hiding import Hider
from planlang_bench.building.leaks import LEAK_AUROC
from planlang_bench.building.library import Library, write_files
from planlang_bench.building.planting import choose_bugs
from planlang_bench.building.proof import Prover
from planlang_bench.building.survey import OnProgress, Survey, survey
from planlang_bench.building.trials import Trials
from planlang_bench.key import AUDITED, KEY_FILE, MANIFEST_FILE, key_text
from planlang_client.errors import InputError

_LICENCES = "licences"
_DRAWS = 30


@dataclass(frozen=True, kw_only=True)
class Request:
    """Without a `source`, the default recipe is used. `only` names the parts of the library to audit."""

    out: Path
    source: Path | None = None
    only: Sequence[str] = ()
    bugs: int = 72
    seed: int = 1
    unconfined: bool = False


def build(request: Request, progress: OnProgress) -> dict[str, Any]:
    """Writes the benchmark, and gives its manifest."""
    _check_destination(request)
    progress("Reading the library", 0, 1)
    library = Library.read(request.source)
    paths = library.part(request.only)
    with Trials(library.sources, library.names, unconfined=request.unconfined) as trials:
        surveyed = survey(library.sources, paths, trials, progress)
        drafter = _Drafter(request, surveyed, trials, progress)
        while True:
            draft = drafter.best()
            sources = {**library.sources, **{path: module.source for path, module in draft.changed.items()}}
            with Trials(sources, library.names, unconfined=request.unconfined) as final:
                spoiled = draft.spoiled(final, progress)
            if not spoiled:
                break
            drafter.given_up |= spoiled
    audited = {path: sources[path] for path in paths}
    manifest = _manifest(request, library, audited, surveyed, draft)
    hidden = {KEY_FILE: key_text(draft.key()), MANIFEST_FILE: json.dumps(manifest, indent=2) + "\n"}
    for part in (AUDITED, _LICENCES):
        if (request.out / part).exists():
            shutil.rmtree(request.out / part)
    # The key comes first, so that a build that is cut short can be replaced.
    write_files(request.out, hidden)
    write_files(request.out / AUDITED, audited)
    write_files(request.out / _LICENCES, library.licences)
    return manifest


class _Drafter:
    def __init__(self, request: Request, surveyed: Survey, trials: Trials, progress: OnProgress) -> None:
        self._request, self._survey, self._trials, self._progress = request, surveyed, trials, progress
        self._prover = Prover(surveyed, trials, request.seed)
        self._hider = Hider(surveyed, trials, request.seed)
        self.given_up: set[str] = set()
        """Files that get no bug and lose no example, since the finished copy showed that one misbehaves."""

    def best(self) -> Draft:
        """The first draw that has its share of each kind and passes the leak tests, or else the nearest."""
        best = self._draw(1)
        for number in range(2, _DRAWS + 1):
            if max(best.leaks.values()) < LEAK_AUROC and not _unevenness(best):
                break
            best = min(best, self._draw(number), key=_faults)
        return best

    def _draw(self, number: int) -> Draft:
        def progress(step: str, done: int, total: int) -> None:
            self._progress(*((step, done, total) if number == 1 else ("Drawing again", number, _DRAWS)))

        wanted, modules = self._request.bugs, self._survey.modules
        paths = [path for path in self._survey.eligible if path not in self.given_up]
        paths.sort(key=lambda path: modules[path].source.count("\n"))
        if len(paths) <= wanted:
            raise _too_few(
                self._survey, wanted, f"only {len(paths)} files are eligible, and one must stay clean"
            )
        dice = random.Random(f"{self._request.seed} {number}")
        bugs = choose_bugs(paths, wanted, self._prover, dice, progress)
        if len(bugs) < wanted:
            raise _too_few(
                self._survey, wanted, f"only {len(bugs)} can be proven, in {len(paths)} eligible files"
            )
        hidden = {}
        losses = self._trials.each(lambda path: self._hider.hidden(path, bugs), paths)
        for path, examples in zip(paths, losses, strict=True):
            hidden[path] = examples
            progress("Hiding examples", len(hidden), len(paths))
        return Draft(self._survey, bugs, hidden)


def _kinds(draft: Draft) -> dict[str, int]:
    counts = Counter(bug.edit.operator for bug in draft.bugs.values())
    return {operator: counts[operator] for operator in OPERATORS}


def _unevenness(draft: Draft) -> int:
    """How many bugs are of a kind that has more, or are missing from one that has fewer, than its share."""
    least, most = len(draft.bugs) // len(OPERATORS), -(-len(draft.bugs) // len(OPERATORS))
    return sum(max(least - count, count - most, 0) for count in _kinds(draft).values())


def _faults(draft: Draft) -> tuple[bool, int, float]:
    worst = max(draft.leaks.values())
    return worst >= LEAK_AUROC, _unevenness(draft), worst


def _too_few(surveyed: Survey, wanted: int, cause: str) -> InputError:
    reasons = "".join(
        f"\n  {count:>5,}  {why}" for why, count in Counter(surveyed.ineligible.values()).most_common()
    )
    advice = "Ask for fewer with --bugs, or give a library with more doctests."
    others = f" Files that are not eligible:{reasons}" if reasons else ""
    return InputError("TOO_FEW_BUGS", f"can't plant {wanted} bugs: {cause}. {advice}{others}")


def _check_destination(request: Request) -> None:
    out, source = request.out.resolve(), request.source and request.source.resolve()
    if source and (out.is_relative_to(source) or source.is_relative_to(out)):
        raise InputError("BAD_DESTINATION", f"{request.out} and {request.source} must not hold each other")
    if not next(filter(Path.exists, (out, *out.parents))).is_dir():
        raise InputError("BAD_DESTINATION", f"{request.out} can't be a folder: a file is in the way")
    if out.exists() and any(out.iterdir()) and not (out / MANIFEST_FILE).is_file():
        raise InputError("BAD_DESTINATION", f"{request.out} is neither empty nor a benchmark to replace")


def _manifest(
    request: Request, library: Library, audited: Mapping[str, str], surveyed: Survey, draft: Draft
) -> dict[str, Any]:
    """It holds no time and no path of this computer, so that the same seed gives the same bytes."""

    def hidden_share(paths: Sequence[str]) -> float:
        return round(
            sum(len(draft.hidden[p]) / len(surveyed.modules[p].examples) for p in paths) / len(paths), 4
        )

    work = Folder({path: text for path, text in audited.items() if text.strip()})
    clean = [path for path in draft.hidden if path not in draft.bugs]
    given_up = {
        path: "misbehaves in the finished copy" for path in surveyed.eligible if path not in draft.hidden
    }
    return {
        "seed": request.seed,
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "wheels": [asdict(wheel) for wheel in library.wheels],
        "only": sorted(request.only),
        "files": len(work.paths),
        "lines": sum(work.line_counts.values()),
        "tokens": tokens_in(sum(map(work.size, work.paths))),
        "bugs": len(draft.bugs),
        "kinds": _kinds(draft),
        "kinds_even": not _unevenness(draft),
        "hidden_share": {"buggy": hidden_share(sorted(draft.bugs)), "clean": hidden_share(clean)},
        "leak_tests": {
            "passed": max(draft.leaks.values()) < LEAK_AUROC,
            "auroc": draft.leaks,
            "auroc_among_all_files": draft.separation_among([p for p in work.paths if p in surveyed.modules]),
        },
        "eligible": sorted(draft.hidden),
        "ineligible": dict(sorted({**surveyed.ineligible, **given_up}.items())),
    }
