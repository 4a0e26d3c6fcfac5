"""`show --html` in headless Chromium, and `show --events`."""

import json
import threading
from dataclasses import replace
from datetime import timedelta
from decimal import ROUND_UP, Decimal

import pytest

from planlang_client.reports.page import conversations
from planlang_client.reports.page.clock import Clock
from planlang_client.reports.page.document import page
from planlang_client.sdk import Client, Event, Message, Order, StatusChange, Table, Work
from tests.support import model as simulated
from tests.support.browser import chromium
from tests.support.endpoint import tool_calls

MARKUP = "</script><!--<img src=x onerror=\"document.title='run'\"><script>document.title='run'</script>&amp;"
PATH = "<img src=y>.py"
PLAN = f"""phase({MARKUP!r})
found = flatten(parallel([lambda p=p: scan([p]) for p in work]))
phase("Verify")
result = report(vote(found, check(found), need=1))
"""


def answer(request):
    match simulated.kind_of(request):
        case "scan" if PATH in request.text:
            return {"findings": [{"file": PATH, "line": 2, "claim": MARKUP + "\u202e", "function": MARKUP}]}
        case "check":
            return {"verdicts": [{"report": 1, "real": True, "reason": MARKUP}]}
        case "report":
            return {"high": [1], "summary": MARKUP}
    return f"not JSON {MARKUP}"


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture(scope="module")
def client(_served):
    with Client(_served[1]) as connected:
        yield connected


@pytest.fixture(scope="module")
def audit(_served, client):
    """A partial run, with markup in its job, plan, paths, code and answers."""
    _served[0].answer = answer
    work = Work({PATH: f"x = 1\n# {MARKUP}\n", "odd.py": "y = 2\n"}, skipped={"big.bin": MARKUP})
    order = Order(plan=PLAN, job=MARKUP, work_id=client.put_work(work), budget=Decimal(50))
    return client.wait(client.submit(order, approve=True).id)


@pytest.fixture
def show(client, tab, tmp_path):
    """Opens a run's page, with other events or threads if they are given."""

    def show(run, events=None, threads=None, **view):
        events = events or list(client.watch(run.id, past_only=True))
        pieces = page(run, events, client.get_result(run.id), {}, threads or client.list_threads(run.id))
        (tmp_path / "run.html").write_text("".join(pieces), encoding="utf-8")
        tab.open(tmp_path / "run.html", **view)
        assert not tab.errors

    return show


def test_the_page_shows_a_whole_run_keeps_markup_as_text_and_loads_nothing(cli, audit, tab, tmp_path):
    wrote = cli("show", audit.id, "--html", "run.html", "--json").record
    assert wrote == {"run_id": audit.id, "path": "run.html", "bytes": (tmp_path / "run.html").stat().st_size}
    tab.open(tmp_path / "run.html")

    assert tab.texts("h1 span") == [MARKUP, "partial"]
    assert tab.texts(".phase b") == [MARKUP, "Verify"]
    assert tab.texts(".claim") == [MARKUP + "\\u202e"]
    assert tab.texts("article .marked") == [f"2# {MARKUP}"]
    assert tab.texts("#plan .source") == PLAN.splitlines()
    # Two scans and a repair, of at most two scans and two repairs.
    assert tab.texts("#plan tr:nth-child(2) .figure") == ["2", "0.6", "0.4 to 0.8"]
    estimate = audit.quote.estimate
    # What earlier tests taught the shared server can give the estimate more places than a page shows.
    amounts = [1, estimate.to_pay.quantize(Decimal("0.0001"), ROUND_UP), estimate.ceiling, 50]
    assert list(map(Decimal, tab.texts(".bars b"))) == amounts
    assert tab.texts(".legend span") == ["1 read", "1 failed", "1 skipped"]
    assert tab.texts("#coverage td.mono") == ["odd.py", "big.bin"]

    tab.click("#coverage a.worker")
    tab.wait_for("dialog[open]")
    assert tab.texts("dialog summary") == ["system", "user", "reply", "user", "reply"]
    assert tab.texts("dialog .reply pre") == [f"not JSON {MARKUP}"] * 2
    assert tab.texts("dialog .code") == ["2" + PLAN.splitlines()[1]]

    assert tab("[document.images.length, document.title]") == [0, f"Run {audit.id} · planlang"]
    assert (tab.requests, tab.errors) == ([(tmp_path / "run.html").as_uri()], [])


def test_the_timeline_is_drawn_in_both_colour_schemes(audit, tab, show):
    colours = """(() => {
        const band = document.querySelector("#timeline canvas");
        const pixels = band.getContext("2d").getImageData(0, 0, band.width, band.height).data;
        return [...new Set(new Uint32Array(pixels.buffer))];
    })()"""

    def drawn(name):
        value = tab(f"getComputedStyle(document.body).getPropertyValue('--{name}')")
        assert int.from_bytes(bytes.fromhex(value[1:] + "ff"), "little") in tab(colours)
        return value

    seen = set()
    for scheme in ("light", "dark"):
        show(audit, scheme=scheme)
        seen |= {drawn("accent"), drawn("bad")}
    assert len(seen) == 4


@pytest.mark.slow
def test_ten_thousand_workers_make_a_small_document_in_which_each_can_be_read(client, audit, tab, show):
    """`tests.benchmarks.page` times a real run of that size."""
    first, thread = next(client.watch(audit.id)), next(client.list_threads(audit.id))
    workers = [replace(thread.worker, id=f"w{n}", label=f"task {n}", phase="Many") for n in range(10_000)]
    events = [replace(first, status=None, worker=worker) for worker in workers]
    turn = replace(thread.turns[0], messages=())
    threads = (replace(thread, worker=w, turns=(replace(turn, reply=f"I am {w.id}"),)) for w in workers)

    show(audit, events, threads)

    assert tab.texts(".phase small")[0] == "10,000 workers"
    assert tab("document.querySelectorAll('*').length") < 1500
    tab.click("#workers input")
    tab.send("Input.insertText", text="task 9876")
    tab.click("#workers a.worker")
    tab.wait_for("dialog[open]")
    assert tab.texts("dialog .reply pre") == ["I am w9876"]


def test_long_messages_are_cut_to_their_share_and_say_so(client, audit, tab, show, monkeypatch):
    monkeypatch.setattr(conversations, "_CHARACTERS_IN_ALL", 4 * 2005)
    thread = next(client.list_threads(audit.id))
    long = Message(role="user", text="a" * 5000 + "z" * 5000)
    show(audit, threads=[replace(thread, turns=(replace(thread.turns[0], messages=(long,), reply="short"),))])

    tab.click("#timeline canvas")
    tab.wait_for("dialog[open]")

    gap = "[8,000 characters left out: `planlang show --thread` has them all]"
    assert tab.texts("dialog pre") == ["a" * 1000 + f"\n\n{gap}\n\n" + "z" * 1000, "short"]


def test_a_refused_plan_has_its_diagnostics_on_its_lines(client, tab, show):
    show(client.wait(client.submit(Order(plan="x = 1\nresult = agnet('hi')\n")).id))
    assert tab.texts("h1 .badge") == ["refused"]
    assert "agent" in tab.texts("#plan tr:nth-child(2) p")[0]


def test_a_running_run_gives_what_it_has_so_far(cli, client, model, tab, show, tmp_path):
    release = threading.Event()
    model.answer = lambda request: "soon" if "first" in request.last else release.wait(60) and "late"
    order = Order(plan='result = [agent("a page\'s first"), agent("a page\'s second")]')
    run = client.submit(order, approve=True)
    try:
        model.wait_for_requests(2)
        assert cli("show", run.id, "--events", "events.jsonl").code == 0
        show(client.get_run(run.id))
    finally:
        release.set()

    assert tab.texts("#workers .badge") == ["answered", "started"]
    assert "soon" in tab.texts("#result pre")[0]
    so_far = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    assert so_far[-1]["event"]["worker"]["status"] == "started"
    assert so_far == cli("watch", run.id, "--json").records[: len(so_far)]


def test_the_clock_stands_still_while_the_run_does(client, audit):
    start, worker = audit.created, client.list_workers(audit.id)[0]

    def at(seconds, status, journal=1):
        change = StatusChange(status=status, stop_reason=None, message="", allowance=1, journal=journal)
        return Event(sequence=0, time=start + timedelta(seconds=seconds), spent=Decimal(0), status=change)

    def worked(seconds, name, state):
        return replace(at(seconds, "running"), status=None, worker=replace(worker, id=name, status=state))

    clock = Clock(
        [
            *(at(0, "running"), at(1, "held"), at(1000, "running"), worked(1001, "a", "started")),
            *(at(5000, "interrupted"), at(6000, "running"), worked(6001, "a", "started")),
            *(worked(6003, "a", "failed"), at(6003, "partial")),
            *(at(9000, "running", journal=2), worked(9001, "a@2", "started")),
        ]
    )

    assert clock.stops == [(1, "held"), (2, "interrupted"), (5, "partial")]
    assert (clock.spans, clock.superseded, clock.end) == ({"a": (3, 5), "a@2": (6, None)}, {"a"}, 6)


def test_a_table_run_lists_its_failed_rows_and_a_result_of_any_shape_is_text(client, model, tab, show):
    model.answer = lambda request: {"answers": [{"id": 1, "answer": "a"}]}
    plan = f'ask_each(rows, "On a page?", schema={{"enum": ["a"]}})\nresult = [{{"file": 1}}, {MARKUP!r}]\n'
    order = Order(plan=plan, work_id=client.put_work(Table(["text"], [["one"], ["two"]])))
    show(client.wait(client.submit(order, approve=True).id))
    assert tab.texts(".legend span") == ["1 read", "1 failed"]
    assert json.loads(*tab.texts("#result pre")) == [{"file": 1}, MARKUP]


@pytest.mark.slow
def test_a_patch_is_shown(client, model, tab, show):
    edit = tool_calls(("edit", {"path": "test_a.py", "old": "1", "new": "2"}))
    model.answer = lambda request: "Done." if request.tool_results else edit
    plan = 'result = agent("Edit it for a page.", role="editor", tools=["edit"])\n'
    order = Order(plan=plan, work_id=client.put_work(Work({"test_a.py": "x = 1\n"})))
    show(client.wait(client.submit(order, approve=True).id))
    assert {"-x = 1", "+x = 2"} <= set(tab.texts(".removed, .added"))
