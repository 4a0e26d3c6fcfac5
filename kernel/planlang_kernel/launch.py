"""Finding a home's kernel, or starting it. Clients import this, so it stays light."""

import errno
import hashlib
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from planlang_kernel.config import load_config
from planlang_kernel.home import (
    PATIENCE_SECONDS,
    Home,
    Registration,
    make_private_address,
    open_private,
    remove_private_address,
)

_START_SECONDS = 120
_LARGEST_LOG_BYTES = 1_000_000
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class LaunchError(Exception):
    """There is no kernel to use. The message says why, in one line."""


class Lease:
    """Keeps the kernel alive for as long as any process has `fd` open."""

    def __init__(self, home: Home, address: str, fd: int) -> None:
        self._home, self.address, self.fd = home, address, fd

    def wait_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self._listening():
            if not self._alive():
                raise LaunchError(self._home.failure() or f"the kernel has stopped; see {self._home.log}")
            if time.monotonic() > deadline:
                raise LaunchError(f"the kernel did not start in {_START_SECONDS} s; see {self._home.log}")
            time.sleep(0.01)

    def close(self) -> None:
        # Unlocking would also end the hold of every process that inherited the descriptor.
        if self.fd >= 0:
            os.close(self.fd)
            self.fd = -1
            with suppress(LaunchError):
                self._alive()  # Clears up after a kernel that was killed.

    def _listening(self) -> bool:
        if not self.address.startswith("unix:"):
            return self._alive()  # A kernel on TCP registers only once it serves.
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(self.address.removeprefix("unix:")) == 0

    def _alive(self) -> bool:
        with using(self._home), self._home.launching():
            if (claim := self._home.claim()) is not None:
                os.close(claim)
                self._home.remove_socket()
                return False
            registration = self._home.registration()
            return registration is not None and registration.address == self.address


def attach(
    home: Path,
    config_path: Path | None,
    environ: Mapping[str, str],
    *,
    any_config: bool = False,
    recording: Path | None = None,
) -> Lease:
    """A lease on the home's kernel, which may still be starting. Raises ConfigError or LaunchError.

    With `any_config`, a live kernel will do whatever its configuration. With `recording`, the kernel
    has that recording's settings and answers, and no endpoints.
    """
    place = Home(home)
    deadline = time.monotonic() + PATIENCE_SECONDS
    wanted = None if any_config else _describe(config_path, environ, recording)
    with using(place):
        place.create()
        while True:
            with place.launching(), ExitStack() as undo:
                users = place.join_users()
                undo.callback(os.close, users)
                address = None
                if (claim := place.claim()) is not None:
                    try:
                        fingerprint, arguments = wanted or _describe(config_path, environ, recording)
                        address = _spawn(place, claim, fingerprint, arguments, environ)
                    finally:
                        os.close(claim)
                elif (found := place.registration()) and (not wanted or found.fingerprint == wanted[0]):
                    address = found.address
                if address:
                    undo.pop_all()
                    return Lease(place, address, users)
            if time.monotonic() > deadline:
                raise LaunchError(
                    f"another planlang command is using {place.path} with a different configuration or key, "
                    "or its last calls are still in flight. Wait for it, use the same configuration, "
                    "or set PLANLANG_HOME to another folder"
                )
            time.sleep(0.03)


@contextmanager
def using(home: Home) -> Iterator[None]:
    """Reports trouble with the home's files as a LaunchError."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            # Another home would have another ledger, and pay for every answer again.
            raise LaunchError(f"can't write to {home.path}: {error.strerror}. Free some disk space") from None
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror or error
        raise LaunchError(
            f"can't use {home.path} as planlang's home: {reason}. Set PLANLANG_HOME to a folder of your own"
        ) from None


def _describe(
    config_path: Path | None, environ: Mapping[str, str], recording: Path | None
) -> tuple[str, list[str]]:
    """The fingerprint of the kernel that is wanted, and the arguments that start it."""
    if recording is None:
        config = load_config(config_path, environ)
        return config.fingerprint(), ["--config", str(config.path)] if config.path else []
    try:
        return hashlib.sha256(recording.read_bytes()).hexdigest(), ["--recording", str(recording.absolute())]
    except OSError as error:
        raise LaunchError(f"can't read the recording {recording}: {error.strerror}") from None


def _spawn(home: Home, claim: int, fingerprint: str, arguments: list[str], environ: Mapping[str, str]) -> str:
    """Starts a kernel that inherits the claim, so that the home is never without an owner in between."""
    try:
        address = make_private_address()
    except OSError as error:
        raise LaunchError(
            f"can't make a temporary folder: {error.strerror}. Free some disk space, or set TMPDIR"
        ) from None
    with ExitStack() as undo:
        undo.callback(remove_private_address, address)
        home.register(Registration(address, fingerprint))
        home.clear_failure()
        # -P keeps the current folder, which may be somebody else's work, off the import path.
        command = [sys.executable, "-P", "-m", "planlang_kernel", "--home", str(home.path), *arguments]
        with os.fdopen(open_private(home.log, os.O_APPEND), "ab") as log:
            if log.tell() > _LARGEST_LOG_BYTES:
                log.truncate(0)
            process = subprocess.Popen(
                [*command, "--listen", address, "--claim", str(claim)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=home.path,
                env=dict(environ),
                pass_fds=[claim],
                start_new_session=True,
            )
        undo.pop_all()
    # A caller that outlives the kernel would otherwise collect zombies.
    threading.Thread(target=process.wait, daemon=True).start()
    return address
