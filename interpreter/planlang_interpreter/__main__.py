"""The interpreter's process. `planlang serve`, and any command without `--server`, starts it."""

import argparse
import asyncio
import signal
import sys
import tempfile

import grpc

from planlang_interpreter.kernel_link.client import Kernel
from planlang_interpreter.runs.manager import Runs
from planlang_interpreter.service import InterpreterService
from planlang_proto.channels import CHANNEL_OPTIONS
from planlang_proto.errors import ServiceError
from planlang_proto.serving import start_server
from planlang_proto.v1.interpreter_pb2 import DESCRIPTOR
from planlang_proto.v1.interpreter_pb2_grpc import add_InterpreterServicer_to_server

_LONGEST_SOCKET_FOLDER = 60


async def serve(kernel_address: str, address: str, private: bool) -> None:
    async with grpc.aio.insecure_channel(kernel_address, options=CHANNEL_OPTIONS) as channel:
        kernel = Kernel(channel)
        runs = Runs(kernel)
        service = DESCRIPTOR.services_by_name["Interpreter"]
        servicer = InterpreterService(kernel, runs)
        server, address = await start_server(address, service, servicer, add_InterpreterServicer_to_server)

        life = asyncio.create_task(_serve_command(runs) if private else _forever())
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, life.cancel)
        print(f"ready {address}", flush=True)
        await asyncio.wait([life])
        await runs.interrupt_all()
        await server.stop(grace=0.5)


async def _forever() -> None:
    await asyncio.Event().wait()


async def _serve_command(runs: Runs) -> None:
    """Lasts as long as the command that holds our standard input, and then for the runs that it detached."""
    reader = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), sys.stdin
    )
    if b"detach" in (await reader.read()).split():
        await runs.wait_until_idle()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m planlang_interpreter", description=__doc__)
    parser.add_argument("--kernel", required=True, metavar="ADDRESS")
    parser.add_argument("--listen", metavar="ADDRESS", help="by default, a private socket")
    parser.add_argument("--private", action="store_true", help="end when standard input closes")
    options = parser.parse_args()
    # A socket's path has room for about 100 bytes.
    parent = None if len(tempfile.gettempdir()) <= _LONGEST_SOCKET_FOLDER else "/tmp"
    with tempfile.TemporaryDirectory(prefix="planlang-", dir=parent) as folder:
        try:
            asyncio.run(
                serve(options.kernel, options.listen or f"unix:{folder}/interpreter", options.private)
            )
        except ServiceError as error:
            print(error.message, file=sys.stderr)
            sys.exit(2)


if __name__ == "__main__":
    main()
