"""The life of a kernel's process: private to the commands that use it, or staying until it is stopped."""

import asyncio
import os
import signal
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from pathlib import Path

from planlang_kernel.clients import accepting_clients
from planlang_kernel.config import load_config
from planlang_kernel.home import (
    PATIENCE_SECONDS,
    Home,
    Registration,
    clients_socket,
    make_private_address,
    remove_private_address,
    shut_out_users,
)
from planlang_kernel.launch import LaunchError, using
from planlang_kernel.server import KernelServer, open_kernel
from planlang_kernel.setup import Setup
from planlang_proto import access
from planlang_proto.serving import Listener, read_until_parent_ends

_POLL_SECONDS = 0.05


async def serve_privately(home: Home, address: str) -> None:
    """As `launch` starts it. It returns still holding the users' lock, so newcomers wait for its exit."""
    stopping = _on_signals()
    try:
        with using(home):
            users = home.watch_users()
        # Its clients bring their own configurations.
        async with _serving(home, Setup.without_models(), address) as (kernel, _):
            while not stopping.is_set() and (kernel.registry.live_ids() or not shut_out_users(users)):
                with suppress(TimeoutError):
                    await asyncio.wait_for(stopping.wait(), _POLL_SECONDS)
    finally:
        remove_private_address(address)


async def serve_until_stopped(
    home: Home, config_path: Path | None, listener: Listener | None, attended: bool
) -> None:
    """It has a private socket besides `listener`, so the commands of its own home need no token."""
    stopping = _on_signals()
    setup = Setup.from_config(load_config(config_path, dict(os.environ)), is_server=True)
    async with AsyncExitStack() as stack:
        if attended:
            parent = asyncio.create_task(read_until_parent_ends())
            parent.add_done_callback(lambda _: stopping.set())
            stack.callback(parent.cancel)
        with using(home), ExitStack() as launching:
            home.create()
            private = make_private_address()
            stack.callback(remove_private_address, private)
            stack.callback(os.close, _claim(home, launching))
            _, address = await stack.enter_async_context(_serving(home, setup, private, listener))
            home.register(Registration(private))
        print(f"ready {address}", flush=True)
        await stopping.wait()


@asynccontextmanager
async def _serving(
    home: Home, setup: Setup, private: str, public: Listener | None = None
) -> AsyncIterator[tuple[KernelServer, str]]:
    """Gives the real address too: the public one, if there is one. Whoever reaches `private` is trusted."""
    # OpenSSL reads these by itself, and would make every client trust what one of them does.
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        os.environ.pop(name, None)
    async with (
        open_kernel(home.store) as kernel,
        # First, since clients take the private address as the sign that all is ready.
        accepting_clients(kernel, clients_socket(private)),
        kernel.serving(setup, *filter(None, [Listener(private, tokens=None), public])) as address,
    ):
        yield kernel, address


def listener_at(
    address: str, home: Home, token_file: Path | None, certificate: access.Certificate | None
) -> Listener:
    access.check_listening(address, certificate is not None)
    if access.is_socket(address):
        return Listener(f"unix:{access.socket_path(address)}", tokens=None)
    with using(home):
        home.create()
    secret = (
        access.read_token(token_file)
        if token_file
        else access.keep_token(access.token_path(home.path, "kernel"))
    )
    return Listener(
        address, [access.AccessToken(access.Caller("interpreter", "interpreter"), secret)], certificate
    )


def _claim(home: Home, launching: ExitStack) -> int:
    """Leaves the launch lock held in `launching`: nobody may look until the real address is registered."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        launching.enter_context(home.launching())
        if (claim := home.claim()) is not None:
            return claim
        launching.close()
        if time.monotonic() > deadline:
            raise LaunchError(
                f"another kernel is using {home.path}. Wait for it or stop it, "
                "or set PLANLANG_HOME to another folder"
            )
        time.sleep(_POLL_SECONDS)


def _on_signals() -> asyncio.Event:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    return stopping
