"""The interpreter's process. `planlang serve`, and any command without `--server`, starts it."""

import argparse
import asyncio
import contextlib
import os
import signal
import sys
from pathlib import Path

import grpc

from planlang_interpreter.kernel_link.client import Kernel
from planlang_interpreter.planning.saved_plans import SavedPlans
from planlang_interpreter.runs.auto_resume import AutoResume
from planlang_interpreter.runs.exec_policy import ExecPolicy
from planlang_interpreter.runs.manager import RunManager
from planlang_interpreter.service import InterpreterService
from planlang_proto import access
from planlang_proto.channels import CHANNEL_OPTIONS, MAX_REQUEST_BYTES
from planlang_proto.dialing import tls_for
from planlang_proto.errors import ServiceError
from planlang_proto.secrets import guard
from planlang_proto.serving import Listener, read_until_parent_ends, settle_in, start_logging, start_server
from planlang_proto.v1.interpreter_pb2 import DESCRIPTOR
from planlang_proto.v1.interpreter_pb2_grpc import add_InterpreterServicer_to_server

_KERNEL_SECONDS = 5


async def serve(options: argparse.Namespace, listener: Listener) -> None:
    tls = tls_for(options.kernel, options.ca_file)
    async with (
        grpc.aio.secure_channel(options.kernel, tls, CHANNEL_OPTIONS)
        if tls
        else grpc.aio.insecure_channel(options.kernel, CHANNEL_OPTIONS)
    ) as channel:
        kernel = Kernel(channel, access.token_to_show(None))
        if not access.is_socket(options.kernel):
            await _check_welcome(kernel)
        runs = RunManager(kernel, ExecPolicy(options.allow_exec, options.allow_unconfined))
        auto_resume = AutoResume(kernel, runs)
        servicer = InterpreterService(kernel, runs, auto_resume, listener, SavedPlans(options.plans))
        service = DESCRIPTOR.services_by_name["Interpreter"]
        server, address = await start_server(
            listener, service, servicer, add_InterpreterServicer_to_server, servicer.admit, MAX_REQUEST_BYTES
        )

        life = asyncio.create_task(_serve_command(runs) if options.private else _forever())
        tasks = [life, asyncio.create_task(auto_resume.keep_resuming())] if options.auto_resume else [life]
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, life.cancel)
        print(f"ready {address}", flush=True)
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
        await runs.interrupt_all()
        await server.stop(grace=0.5)


async def _check_welcome(kernel: Kernel) -> None:
    """Or else our clients would be told that their own tokens are bad. A kernel that is down may come."""
    try:
        await asyncio.wait_for(kernel.settings(), _KERNEL_SECONDS)
    except TimeoutError:
        pass
    except grpc.aio.AioRpcError as error:
        if error.code() == grpc.StatusCode.UNAUTHENTICATED:
            raise access.BadAccess(
                f"the kernel needs its own token: give it with --token-file or {access.TOKEN_VARIABLE}"
            ) from None


async def _forever() -> None:
    await asyncio.Event().wait()


async def _serve_command(runs: RunManager) -> None:
    """Lasts as long as the command that holds our standard input, and then for the runs that it detached."""
    if b"detach" in (await read_until_parent_ends()).split():
        await runs.wait_until_idle()


def _listener(options: argparse.Namespace, address: str) -> Listener:
    certificate = access.read_certificate(options.tls_cert, options.tls_key)
    access.check_listening(address, certificate is not None)
    if options.tokens:
        return Listener(address, access.read_tokens(options.tokens), certificate)
    if access.is_socket(address):
        return Listener(address, tokens=None)
    if not options.home:
        raise access.BadAccess("a TCP address needs --tokens, or --home to make some in")
    return Listener(address, access.home_tokens(options.home), certificate)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m planlang_interpreter", description=__doc__)
    parser.add_argument(
        "--kernel", required=True, metavar="ADDRESS", help=f"its token is in {access.TOKEN_VARIABLE}"
    )
    parser.add_argument("--ca-file", type=Path, help="who vouches for the kernel's certificate")
    parser.add_argument("--listen", metavar="ADDRESS", help="by default, a private socket")
    parser.add_argument("--tokens", type=Path, help="lines of NAME RIGHTS TOKEN")
    parser.add_argument("--home", type=Path, help="where tokens are kept without --tokens")
    parser.add_argument("--tls-cert", type=Path, help="needed on any address but loopback")
    parser.add_argument("--tls-key", type=Path)
    parser.add_argument("--plans", type=Path, help="a folder whose subfolders hold the saved plans")
    parser.add_argument("--private", action="store_true", help="end when standard input closes")
    parser.add_argument("--auto-resume", action="store_true", help="resume interrupted runs")
    parser.add_argument("--allow-exec", action="store_true", help="let orders ask to run code")
    parser.add_argument("--allow-unconfined", action="store_true", help="even where it can't be confined")
    options = parser.parse_args()
    os.umask(0o077)
    settle_in()
    start_logging("the interpreter")
    guard(())  # It holds no key, but an error can quote the work.
    try:
        with contextlib.ExitStack() as stack:
            address = options.listen or stack.enter_context(access.private_socket("interpreter"))
            asyncio.run(serve(options, _listener(options, address)))
    except (access.BadAccess, ServiceError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
