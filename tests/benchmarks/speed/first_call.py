"""How long an approved job waits for its first call."""

import socket
import time
from importlib.resources import files
from random import Random

from planlang_client.sdk import Order, Table
from tests.benchmarks.speed.contenders.ours import FAN_OUT, services

# Well above the expected cost, and well below the ceiling, as budgets at token prices are.
_BUDGET_PER_CALL = 0.01
_ROWS_PER_CALL = 20


def _fan_out(client, size):
    return Order(plan=FAN_OUT, args={"calls": size}, budget=round(size * _BUDGET_PER_CALL))


def _classify(client, size):
    random, words = Random(1), [f"word{number}" for number in range(3000)]
    rows = [[" ".join(random.choices(words, k=1 + int(random.lognormvariate(3, 0.8))))] for _ in range(size)]
    return Order(
        plan=(files("planlang_client.jobs.classify") / "classify.plan").read_text(),
        args={"labels": {"praise": "", "complaint": ""}},
        work_id=client.put_work(Table(["text"], rows)),
        budget=max(1, round(size / _ROWS_PER_CALL * _BUDGET_PER_CALL)),
    )


JOBS = {"calls": _fan_out, "rows": _classify}


def waits(job, size, launched, folder):
    """Seconds until the endpoint is called: from `launched`, when this process began, and from submitting."""
    with (
        socket.create_server(("127.0.0.1", 0), backlog=1024) as endpoint,
        services(f"http://127.0.0.1:{endpoint.getsockname()[1]}/v1", folder) as client,
    ):
        endpoint.settimeout(600)
        order, submitted = JOBS[job](client, size), time.time()
        run = client.submit(order, approve=True)
        with endpoint.accept()[0] as connection:
            connection.recv(1)
            called = time.time()
            endpoint.close()
        client.cancel(run.id)
    return called - launched, called - submitted
