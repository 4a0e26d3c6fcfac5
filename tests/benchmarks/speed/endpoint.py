"""A chat completions server that costs next to nothing, in a process of its own.

The URL's path says how long an answer takes: `/0/v1`, `/200/v1` in milliseconds, or `/varied/v1`.
"""

import asyncio
import contextlib
import json
import random
import re
import subprocess
import sys

from tests.benchmarks.speed.job import ANSWER

_LENGTH = re.compile(rb"(?i)content-length: *(\d+)")
_MEDIAN_SECONDS, _SIGMA = 0.2, 0.8


def _reply(body, closing):
    answer = {"findings": []} if b"findings" in body else ANSWER
    text = json.dumps(
        {
            "choices": [
                {"message": {"role": "assistant", "content": json.dumps(answer)}, "finish_reason": "stop"}
            ],
            "usage": {"prompt_tokens": len(body) // 4, "completion_tokens": 12},
        }
    )
    head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(text)}\r\n"
    return (head + "Connection: close\r\n" * closing + "\r\n" + text).encode()


class _Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self._transport, self._data = transport, b""

    def data_received(self, data):
        self._data += data
        head, gap, body = self._data.partition(b"\r\n\r\n")
        if not gap or len(body) < int(_LENGTH.search(head)[1]):
            return
        self._data, pace = b"", head.split(b"/")[1]
        if pace == b"0":
            self._answer(body, b"close" in head)
        else:
            # The same question takes as long in every run.
            varied = pace == b"varied"
            seconds = (
                _MEDIAN_SECONDS * random.Random(body).lognormvariate(0, _SIGMA)
                if varied
                else int(pace) / 1000
            )
            asyncio.get_running_loop().call_later(seconds, self._answer, body, False)

    def _answer(self, body, closing):
        self._transport.write(_reply(body, closing))
        if closing:
            self._transport.close()


@contextlib.contextmanager
def serving():
    """Gives the server's address, without a path."""
    with subprocess.Popen([sys.executable, "-m", __name__], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


async def _serve():
    server = await asyncio.get_running_loop().create_server(_Connection, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve())
