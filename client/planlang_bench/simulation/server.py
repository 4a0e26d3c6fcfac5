"""Serves the simulated model on loopback, as a chat completions endpoint. It answers without delay."""

import contextlib
import json
import math
import threading
from collections.abc import Iterator, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from planlang_bench.simulation.model import SimulatedModel, Unanswerable
from planlang_bench.simulation.profiles import CHARACTERS_PER_TOKEN, PROFILES


@contextlib.contextmanager
def serving(model: SimulatedModel) -> Iterator[str]:
    """Gives its base URL."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.model = model
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def configuration(name: str, url: str) -> str:
    """A planlang.toml for that profile. Its endpoint is not `default`, so the user's key is not sent."""
    profile = PROFILES[name]

    def model(alias: str, prices: Mapping[str, float]) -> str:
        priced = "".join(f"{key} = {price}\n" for key, price in prices.items())
        return f'[models.{alias}]\nname = "simulated-{name}"\nendpoint = "simulated"\n{priced}'

    return (
        f'unit = "{profile.unit}"\n'
        f'[endpoints.simulated]\nbase_url = "{url}"\nidentity = "simulated"\nconcurrency = 4\n'
        "describe_requests = true\n"
        + model("worker", profile.worker_prices)
        + model("lead", profile.lead_prices)
    )


class _Server(ThreadingHTTPServer):
    model: SimulatedModel
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, body = 200, _completion(self.server.model, request)
        except (Unanswerable, ValueError, LookupError, TypeError) as error:
            status, body = 400, {"error": {"message": str(error)}}
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass


def _completion(model: SimulatedModel, request: Mapping[str, Any]) -> dict[str, Any]:
    reply = model.reply(request["messages"], json.loads(request["planlang_request"]))
    message: dict[str, Any] = {"role": "assistant", "content": reply.text}
    if reply.read:
        call = {"name": "read", "arguments": json.dumps({"path": reply.read})}
        message["tool_calls"] = [
            {"id": f"call{len(request['messages'])}", "type": "function", "function": call}
        ]
    sent = sum(len(said.get("content") or "") for said in request["messages"])
    return {
        "choices": [
            {"index": 0, "message": message, "finish_reason": "tool_calls" if reply.read else "stop"}
        ],
        "usage": {
            "prompt_tokens": math.ceil(sent / CHARACTERS_PER_TOKEN),
            "completion_tokens": reply.output_tokens or math.ceil(len(str(message)) / CHARACTERS_PER_TOKEN),
        },
    }
