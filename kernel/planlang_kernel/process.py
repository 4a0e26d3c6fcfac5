"""The life of a kernel's process: private to the commands that use it, or staying until it is stopped."""

import asyncio
import os
import signal
import time
from contextlib import AsyncExitStack, ExitStack, suppress
from pathlib import Path

from planlang_kernel.config import load_config
from planlang_kernel.config.values import is_loopback
from planlang_kernel.home import (
    PATIENCE_SECONDS,
    Home,
    Registration,
    make_private_address,
    remove_private_address,
    shut_out_users,
)
from planlang_kernel.launch import LaunchError, using
from planlang_kernel.server import serving
from planlang_kernel.setup import Setup

_POLL_SECONDS = 0.05


async def serve_privately(home: Home, config_path: Path | None, recording: Path | None, address: str) -> None:
    """As `launch` starts it. It returns still holding the users' lock, so newcomers wait for its exit."""
    stopping = _on_signals()
    try:
        with using(home):
            users = home.watch_users()
        setup = (
            Setup.from_recording(recording)
            if recording
            else Setup.from_config(load_config(config_path, os.environ))
        )
        async with serving(home.store, setup, address) as (_, registry):
            while not stopping.is_set() and (registry.live_ids() or not shut_out_users(users)):
                with suppress(TimeoutError):
                    await asyncio.wait_for(stopping.wait(), _POLL_SECONDS)
    finally:
        remove_private_address(address)


async def serve_until_stopped(home: Home, config_path: Path | None, address: str | None) -> None:
    stopping = _on_signals()
    config = load_config(config_path, os.environ)
    setup = Setup.from_config(config)
    async with AsyncExitStack() as stack:
        with using(home), ExitStack() as launching:
            home.create()
            address = _checked(address) if address else make_private_address()
            stack.callback(remove_private_address, address)
            stack.callback(os.close, _claim(home, launching))
            address, _ = await stack.enter_async_context(serving(home.store, setup, address))
            home.register(Registration(address, config.fingerprint()))
        print(f"ready {address}", flush=True)
        await stopping.wait()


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


def _checked(address: str) -> str:
    if address.startswith("unix:"):
        # Commands in other folders read it from the registration.
        return f"unix:{Path(address.removeprefix('unix:').removeprefix('//')).absolute()}"
    host, _, port = address.rpartition(":")
    if not (port.isdecimal() and int(port) < 2**16 and is_loopback(host.strip("[]"))):
        raise LaunchError(
            f"can't listen on {address}: whoever reaches the kernel can spend money, so give it "
            "unix:PATH or a loopback address such as 127.0.0.1:7001"
        )
    return address


def _on_signals() -> asyncio.Event:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    return stopping
