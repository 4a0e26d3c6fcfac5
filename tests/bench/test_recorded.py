"""The real comparison that docs/measurements.md reports. It downloads the wheels."""

import json
import sys
from pathlib import Path

import pytest

from planlang_bench.building.build import Request, build
from planlang_bench.comparing.recording import SHORTEST_QUOTATION
from planlang_client.sdk import read_folder
from tests.support.cli import Cli

ROOT = Path(__file__).parents[2]
RECORDING = ROOT / "data/bench/comparison.jsonl"
PARTS = [f"algorithms/{name}" for name in ("bit_manipulation", "linked_list", "searching")]
STALE = "The recording is missing or stale. docs/internals/development.md says how to record it.\n"


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="its benchmark was built with Python 3.11")
def test_the_recording_replays_to_the_reported_figures_and_holds_none_of_the_library(tmp_path):
    build(Request(out=tmp_path / "small", only=PARTS, bugs=12, unconfined=True), lambda *_: None)
    ended = Cli(tmp_path)("bench", "compare", "small", "--from-recording", RECORDING)
    assert ended.code == 0, STALE + ended.err
    rows = [row.strip() for row in ended.out.split("\n") if row.startswith(("  builtin  1", "  C        1"))]
    page = (ROOT / "docs/measurements.md").read_text()
    assert len(rows) == 2 and [row for row in rows if row not in page] == []

    library = "\0".join(read_folder(tmp_path / "small/audited").files.values())
    answers = [json.loads(line)["text"] for line in RECORDING.read_text().splitlines()[1:]]
    words = [piece for answer in answers for piece in answer if isinstance(piece, str)]
    size = SHORTEST_QUOTATION
    stretches = {piece[at : at + size] for piece in words for at in range(len(piece) - size + 1)}
    assert stretches and [stretch for stretch in stretches if stretch in library] == []
