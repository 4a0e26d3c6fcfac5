from planlang_client.sdk import Client, Order, Work
from tests.support.endpoint import tool_calls


def test_a_thread_has_its_plan_line_each_message_once_its_tools_and_its_cost(cli, address, model):
    uses = tool_calls(("ls", {}), ("read", {"path": "note.txt"}), text="Let me look.")
    model.answer = lambda request: "It is blue.\x1b[2J" if request.tool_results else uses
    plan = 'phase("Look")\nresult = agent("Which colour?", tools=["ls", "read"])\n'
    with Client(address) as client:
        order = Order(plan=plan, work_id=client.put_work(Work({"note.txt": "sky blue\n"})))
        run = client.wait(client.submit(order, approve=True).id)
        (worker,) = client.list_workers(run.id)

    said = cli("show", run.id, "--thread", worker.id).out

    assert [line for line in said.splitlines() if line.endswith(":") and line[0] != " "] == [
        *("system:", "user:", "reply:", "call of ls:", "call of read:"),
        *("result of ls:", "result of read:", "reply:"),
    ]
    assert '2 | result = agent("Which colour?", tools=["ls", "read"])\n' in said
    assert 'call of read:\n  {"path": "note.txt"}\n' in said
    assert "sky blue" in said.partition("result of read:")[2]
    assert "It is blue.\\x1b[2J" in said
    assert said.endswith("In all  2 calls, ls 1 time, read 1 time, spent 0.4 credits\n")
