"""Types and sizes of the words that look at the folder."""

from planlang.domain.inspecting import describe
from planlang.domain.keyed import record
from planlang.domain.sequences import Run, Runs, Seq, run_of, total
from planlang.domain.spans import ANY_SIZE, INF, ONE, Cause, Span, exactly
from planlang.domain.store import Cell
from planlang.domain.values import ANY_TEXT, Value, join_all, known, none, number, one_of, text
from planlang.flow.answers import from_json
from planlang.flow.calls import doubt_at
from planlang.flow.machine import Machine
from planlang.flow.site import Site
from planlang.flow.workers import answer_of, roles_of, sent_size, start_workers
from planlang.words.files.contract import FRAME_BYTES, LENSES, SCHEMAS
from planlang.work import Folder
from planlang.work.tokens import bytes_in, size_of

_NO_FOLDER = Cause("the folder, which is not given")


def _folder(m: Machine) -> Folder | None:
    return m.context.work if isinstance(m.context.work, Folder) else None


def work(m: Machine) -> Value:
    folder = _folder(m)
    runs = (
        [Run(known(path)) for path in folder.paths] if folder else run_of(ANY_TEXT, Span(1, INF, _NO_FOLDER))
    )
    return Value(refs=(Cell(Seq("list", runs)),))


def lenses(m: Machine) -> Value:
    return from_json(m, list(LENSES))


def schemas(m: Machine) -> Value:
    return from_json(m, SCHEMAS)


def any_path(m: Machine) -> Value:
    if "paths" not in m.memo:
        m.memo["paths"] = one_of(folder.paths) if (folder := _folder(m)) else ANY_TEXT
    path: Value = m.memo["paths"]
    return path


def shards(site: Site, tokens: Value, stable: Value) -> Value:
    m, size = site.m, site.whole("tokens", least=1)
    size, folder = size.within(hi=m.accounts.rates_of("worker").room or INF), _folder(m)
    if folder and size.fixed and stable.known and m.may_unroll:
        packed = folder.shards(int(size.lo), bool(stable.const))
        m.store.steps += len(folder.paths) + sum(map(len, packed))
        return site.sequence(
            [Run(site.sequence([Run(known(e)) for e in shard], part="shard")) for shard in packed]
        )
    count = Span(1, INF, _NO_FOLDER)
    if folder:
        # Two shards in a row hold more than one can, and so do two pieces of a file.
        lines, whole = sum(folder.line_counts.values()), sum(map(folder.size, folder.paths))
        room = bytes_in(int(size.lo)) - 2 * (max(map(size_of, folder.paths), default=0) + 50)
        most = min(lines, 4 * whole // room + 3) if room > 0 else lines
        count = Span(min(lines, 1), most, size.cause or Cause(f"the shard size on line {site.node.lineno}"))
    entries = run_of(
        text(Span(1, INF if not folder else (any_path(m).text or ANY_SIZE).hi + 20)),
        Span(1, len(folder.paths) + 1 if folder else INF, count.cause),
    )
    return site.sequence(run_of(site.sequence(entries, part="shard", many=True), count))


def entries_of(site: Site) -> Runs:
    runs = site.listed("shard")
    for run in runs:
        if run.value.kinds() and not run.value.text:
            help = "Loop over `shards(...)` and give one at a time, or give `[path]`."
            site.wrong("shard", "a list of paths", help, f"a list with {describe(run.value)} in it")
            break
    return runs


def rendered_size(site: Site) -> Span:
    """Shard by shard, since joining them first would take every entry for the largest."""
    m, folder = site.m, _folder(site.m)
    if not folder:
        return ANY_SIZE

    def entry_size(entry: Value) -> Span:
        if entry.known:
            return exactly(folder.size(entry.const)) if entry.text and folder.span(entry.const) else ANY_SIZE
        if "largest" not in m.memo:
            m.memo["largest"] = max(map(folder.size, folder.paths), default=0) + 50
        return Span(0, m.memo["largest"])

    sizes = []
    for cell in site.values["shard"].refs:
        content = cell.content
        if ("rendered", content) not in m.memo or cell.version:
            runs = content.runs if isinstance(content, Seq) else [Run(ANY_TEXT, ANY_SIZE)]
            m.store.steps += len(runs)
            m.memo["rendered", content] = sum(
                (entry_size(run.value) * run.length for run in runs), exactly(0)
            )
        sizes.append(m.memo["rendered", content])
    return Span(min(size.lo for size in sizes), max(size.hi for size in sizes)) if sizes else ANY_SIZE


def render(site: Site, shard: Value) -> Value:
    entries_of(site)
    return text(rendered_size(site))


def read(site: Site, path: Value) -> Value:
    help = "Give one path from `work`. For a shard, use `render`."
    m, path, folder = site.m, site.of_kind("path", ["str"], "a path", help), _folder(site.m)
    if not folder:
        return text(Span(0, INF, _NO_FOLDER))
    if path.known and path.const in folder.texts:
        m.store.steps += 2
        return known(folder.texts[path.const])
    if "longest" not in m.memo:
        m.memo["longest"] = max(map(size_of, folder.texts.values()), default=0) + 1
    return text(Span(0, m.memo["longest"], Cause(f"which file line {site.node.lineno} reads")))


def examine(site: Site, schema: Value, **_: Value) -> Value:
    roles, prompt = roles_of(site), site.text("prompt")
    site.whole("sample", least=0)
    count = total(entries_of(site)).unlinked().least(ONE)

    def size() -> Span:
        # The schema is sent in the prompt, and perhaps beside it too.
        frame = Span(0, FRAME_BYTES + 2 * sent_size(site, schema).hi)
        return rendered_size(site) + sent_size(site, prompt) + frame

    start_workers(site, roles, ONE if count.lo else count, size, repairs=schema.const is not None)
    return site.new(record({"answer": answer_of(site, roles), "source": text(Span(0, 40))}), "examined")


def locate(site: Site, path: Value, quote: Value) -> Value:
    site.text("path")
    site.text("quote")
    note = f"`locate` on line {site.node.lineno}, which gives `None` for a text that is not there"
    return join_all([any_line(site.m), none(doubt_at(site.m, site.node, note, "error"))])


def any_line(m: Machine) -> Value:
    return number(Span(1, max(folder.line_counts.values(), default=1) if (folder := _folder(m)) else INF))
