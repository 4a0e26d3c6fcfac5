"""Writes `tests/stores/N.sqlite.gz`, a small store in today's format N. Run it once for each new format.

python -m tests.stores.make
"""

import gzip
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from planlang_client.sdk import Client, Order, Table, Work
from planlang_kernel.home import Home
from tests.support import model
from tests.support.endpoint import Endpoint, tool_calls

HERE = Path(__file__).parent
CONFIG = """
unit = "credits"
[endpoints.default]
base_url = "{url}"
identity = "fixture"
[models.worker]
name = "simulated"
price_per_call = 0.2
"""
FILES = {"a.py": "def f(x):\n    return x + 1\n" * 200, "b.txt": "old\n"}
ROWS = [["one"], ["two"], ["three"]]
EDITING = """
agent("Edit.", role="editor", tools=["edit"])
result = agent("Say it.", system="Echo.", data=read("a.py"))
"""
LABELLING = 'result = ask_each(rows, "Is it a number?", schema={"type": "boolean"})'
COUNTING = 'result = [agent(f"Count to {n}.", system="Echo.") for n in range(4)]'


def answer(request):
    if request.tools:
        edit = ("edit", {"path": "b.txt", "old": "old", "new": "new"})
        return "Done." if request.tool_results else tool_calls(edit)
    return request.last[:11] if request.text.startswith("Echo.") else model.answer(request)


def client_of(folder, endpoint):
    (folder / "planlang.toml").write_text(CONFIG.format(url=endpoint.url))
    return Client(config=folder / "planlang.toml", home=folder / "home")


def main():
    with tempfile.TemporaryDirectory() as name, Endpoint(answer) as endpoint:
        folder = Path(name)
        with client_of(folder, endpoint) as client:
            for order, allow in (
                (Order(plan=EDITING, job="editing", work_id=client.put_work(Work(FILES))), 5),
                (Order(plan=LABELLING, job="labelling", work_id=client.put_work(Table(["text"], ROWS))), 5),
                (Order(plan=COUNTING, job="counting"), 0.4),
            ):
                client.wait(client.submit(order, allow=allow).id)
        with closing(sqlite3.connect(Home(folder / "home").store)) as db:
            [(version,)] = db.execute("PRAGMA user_version")
            db.execute("VACUUM INTO ?", (str(folder / "copy"),))
        (HERE / f"{version}.sqlite.gz").write_bytes(gzip.compress((folder / "copy").read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
