import statistics
from random import Random

import pytest

from planlang.work import Folder
from planlang.work.tokens import bytes_in, size_of
from tests.support.works import source_files


def rendered(folder, tokens, stable=True):
    return ["".join(folder.render(folder.span(e)) for e in shard) for shard in folder.shards(tokens, stable)]


@pytest.mark.parametrize("stable", [True, False])
@pytest.mark.parametrize("seed", range(8))
def test_every_line_is_in_one_shard_that_fits(seed, stable):
    random = Random(seed)
    files = source_files(random.randint(1, 30), lines=random.choice([10, 600]), seed=seed)
    folder = Folder(files | {"odd:1-2": "é\x0c\u2028é\n" * 900, "no end": "x"})
    tokens = random.choice([300, 2000, 20000])
    spans = [folder.span(entry) for shard in folder.shards(tokens, stable) for entry in shard]
    lines = sorted((span.path, n) for span in spans for n in range(span.first, span.last + 1))
    assert lines == [(path, n + 1) for path in folder.paths for n in range(len(folder.lines(path)))]
    assert max(map(size_of, rendered(folder, tokens, stable))) <= bytes_in(tokens)


def test_stable_shards_are_well_filled_and_an_edit_changes_few():
    files, random = source_files(300), Random(1)
    before = rendered(Folder(files), 8000)
    assert statistics.mean(map(size_of, before)) >= 0.7 * bytes_in(8000)
    changed = []
    for path in random.sample(sorted(files), 15):
        after = rendered(Folder(files | {path: "import something_new\n" + files[path]}), 8000)
        changed.append(len(set(after) - set(before)))
    assert statistics.median(changed) == 1 and statistics.mean(changed) < 2
