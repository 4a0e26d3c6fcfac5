"""The words for a folder of files."""

from planlang.words.files import findings, reading
from planlang.words.files.contract import LENSES
from planlang.words.word import Family, Word

FAMILY = Family(
    name="files",
    work="files",
    words=(
        Word("work", "work", "The sorted list of paths.", reading.work),
        Word(
            "shards",
            "shards(tokens=20000, stable=True)",
            "The files packed into a list of shards of at most that many tokens each. A shard is a list of "
            "strings, so `[path]` is one too. A larger file is split into entries that name line ranges. "
            "Stable packing keeps most shards the same after an edit; otherwise they are packed tight.",
            reading.shards,
        ),
        Word(
            "render", "render(shard)", "The shard's text, with path headers and line numbers.", reading.render
        ),
        Word("read", "read(path)", "One file's text.", reading.read),
        Word(
            "examine",
            'examine(shard, prompt, *, schema=None, model="worker", sample=0)',
            "Asks any question about one shard, which then counts as read: prefer it to `agent` with "
            '`data=render(shard)`. Returns `{"answer", "source"}`: what `agent` would return, so `None` if '
            "the worker failed, and the worker's id.",
            reading.examine,
            workers="1",
            reserved=False,
        ),
        Word(
            "scan",
            'scan(shard, lens="general", sample=0, model="worker", max_findings=10)',
            'Looks for bugs in one shard. Returns a list of findings, each `{"file", "line", "function", '
            '"claim", "failing_call", "expected", "confidence", "source"}`, with `confidence` from 0 to 1. '
            "Never `None`: a failed scan gives `[]`, and its files count as unread.",
            findings.scan,
            workers="1",
        ),
        Word(
            "LENSES",
            "LENSES",
            "`["
            + ", ".join(f'"{lens}"' for lens in LENSES)
            + ']`: what a scan can concentrate on. `"general"` '
            "is also a lens.",
            reading.lenses,
        ),
        Word(
            "key_of",
            "key_of(finding)",
            "A string for the finding's place: its file and function, else its file and ten-line block.",
            findings.key_of,
        ),
        Word(
            "dedupe",
            "dedupe(findings)",
            "The most confident finding of each place, ordered by place. Each gains `reports`, the number of "
            "times that the place was reported.",
            findings.dedupe,
        ),
        Word(
            "check",
            'check(findings, sample=0, model="judge", with_evidence=True)',
            'A skeptic judges each finding. Returns a list of verdicts, each `{"key", "real", "reason"}`: '
            "`key` is `key_of(finding)`, and `real` is `True`, `False`, or `None` for no answer. It cuts the "
            "list into batches itself, and runs them at once.",
            findings.check,
            workers="1 per 8 findings",
        ),
        Word(
            "vote",
            "vote(findings, verdicts, need=2)",
            "The findings with at least `need` real verdicts in the flat list `verdicts`; each gains "
            "`votes`, their number. One `check` gives one verdict per finding, so `need=2` takes at least "
            "two checks with different `sample`s.",
            findings.vote,
        ),
        Word(
            "evidence",
            "evidence(finding)",
            'What running the finding\'s `failing_call` showed: `{"call", "got", "text", "status"}`. '
            "`status` is `differs`, `agrees`, `raised`, or `not run`, as it always is unless the operator "
            "allows running code. `check` shows it to the skeptics by itself.",
            findings.evidence,
        ),
        Word(
            "report",
            'report(findings, model="lead")',
            'Ranks and sums up findings. Returns `{"bugs", "summary", "left_out"}`, never `None`. `bugs` are '
            "the findings, each with `severity` (`high`, `medium`, `low`, or `unranked` where the writer "
            "forgot it or failed); `left_out` is the number unranked.",
            findings.report,
            workers="1 per 200 findings",
        ),
        Word(
            "locate",
            "locate(path, quote)",
            "The number of the line where that text stands in the file, ignoring differences of white space "
            "and typography, or `None`.",
            reading.locate,
        ),
        Word(
            "SCHEMAS",
            "SCHEMAS",
            'The JSON Schemas of the answers behind `scan` and `check`: `{"findings", "verdicts"}`.',
            reading.schemas,
        ),
    ),
)
