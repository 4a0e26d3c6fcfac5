"""Clients, commands and a server with different models and keys, all on one home, as real processes."""

import contextlib
import os
import threading

import pytest

from planlang_client.sdk import Client, Order, StateError
from tests.support.cli import Cli, priced_config, write_files

KEYS = {"one": "key-one-0123456789abcdef", "two": "key-two-0123456789abcdef"}
PLAN = 'result = agent("Hello.")'


def variables(endpoint, name):
    return {"LLM_BASE_URL": endpoint.url, "LLM_MODEL": name, "LLM_API_KEY": KEYS[name]}


def sent(endpoint):
    return [(r.body["model"], r.headers["authorization"].removeprefix("Bearer ")) for r in endpoint.requests]


def test_two_clients_in_one_process_each_use_their_own_model_and_key(tmp_path, endpoint, monkeypatch):
    both_asked = threading.Barrier(2)

    def answer(request):
        both_asked.wait(60)
        return request.body["model"]

    endpoint.answer = answer
    home, config = tmp_path / "home", tmp_path / "planlang.toml"
    with contextlib.ExitStack() as stack:
        clients = []
        for price, name in enumerate(KEYS, start=1):
            config.write_text(f"[models.worker]\nprice_per_call = 0.{price}")
            for variable, value in variables(endpoint, name).items():
                monkeypatch.setenv(variable, value)
            clients.append(stack.enter_context(Client(config=config, home=home)))
        config.write_text("edited into nonsense")
        one, two = clients
        held = one.wait(one.submit(Order(plan=PLAN, budget=0.1)).id)
        with pytest.raises(StateError, match="the configuration has changed"):
            two.approve(held.id)
        runs = [one.approve(held.id), two.submit(Order(plan=PLAN), approve=True)]
        assert [str(two.wait(run.id).usage.spent) for run in runs] == ["0.1", "0.2"]
        assert [one.get_result(run.id).value for run in runs] == [*KEYS]
    assert sorted(sent(endpoint)) == [*KEYS.items()]
    for file in filter(os.path.isfile, home.iterdir()):
        with contextlib.suppress(FileNotFoundError):
            assert b"0123456789abcdef" not in file.read_bytes()


@pytest.mark.slow
def test_a_detached_run_keeps_its_key_beside_a_server(tmp_path, endpoint):
    released = threading.Event()
    endpoint.answer = lambda request: "ok" if "Hello" in request.text or released.wait(60) else "late"
    write_files(tmp_path, {"hello.plan": PLAN, "two.plan": 'result = [agent("First."), agent("Second.")]'})
    server, command = (
        Cli(tmp_path, config=priced_config(endpoint.url), env={"LLM_API_KEY": key}) for key in KEYS.values()
    )
    with server.serving() as server.server:
        run_id = command("run", "two.plan", "--yes", "--detach").out.strip()
        endpoint.wait_for_requests(1)
        assert server("run", "hello.plan", "--yes").code == 0
        released.set()
        assert command("watch", run_id).code == 0
    assert [key for _, key in sent(endpoint)] == [KEYS["two"], KEYS["one"], KEYS["two"]]
