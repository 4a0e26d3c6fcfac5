"""The launcher's three processes. Its arguments are the orders, then the program's command line."""

import os
import resource
import select
import signal
import sys
import warnings  # noqa: F401 (os.execvp imports it, when it may be out of reach)

from planlang_interpreter.exec.launcher import landlock, linux, namespaces, system_calls, watchdog
from planlang_interpreter.exec.launcher.orders import (
    LANDLOCK,
    MEGABYTE,
    NAMESPACES,
    NOT_CONFINED,
    NOT_STARTED,
    UNCONFINED,
    Orders,
)
from planlang_interpreter.exec.launcher.removal import remove
from planlang_interpreter.restrictions import limit, prctl

_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36
_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def main() -> None:
    """Each of the three processes ends here, whatever goes wrong in it."""
    code = NOT_CONFINED
    try:
        code = _launch(Orders.decode(sys.argv[1]), sys.argv[2:])
    except Exception as error:
        os.write(2, f"{getattr(error, 'strerror', None) or error}\n".encode(errors="replace"))
    finally:
        os._exit(code)


def _launch(orders: Orders, argv: list[str]) -> int:
    parent = os.getppid()
    os.closerange(3, 1 << 16)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if orders.method == NAMESPACES:
        namespaces.enter()
    # Nothing is written to these pipes: each process learns of the other's end when its pipe closes.
    lifeline, held_by_launcher = os.pipe()
    finished, held_by_watchdog = os.pipe()
    if not (child := os.fork()):
        os.close(held_by_launcher)
        return _guard(orders, argv, lifeline)
    os.close(held_by_watchdog)

    asked_to_end = []
    for number in _ENDING_SIGNALS:
        signal.signal(number, lambda *_: asked_to_end.append(True))
    abandoned = False
    while not (asked_to_end or abandoned or select.select([finished], [], [], watchdog.LOOK_EVERY)[0]):
        abandoned = _abandoned(parent, orders)
    os.close(held_by_launcher)
    code = watchdog.exit_code(os.waitpid(child, 0)[1])
    if orders.disposable and _abandoned(parent, orders):
        remove(orders.folder)
    return code


def _abandoned(parent: int, orders: Orders) -> bool:
    try:
        # The caller may have died before this process could note its parent.
        os.kill(orders.caller, 0)
    except OSError:
        return True
    return os.getppid() != parent


def _guard(orders: Orders, argv: list[str], lifeline: int) -> int:
    # Away from the caller's terminal, and from signals to the caller's process group.
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if orders.method == NAMESPACES:
        namespaces.furnish(orders)
        prctl(_PR_SET_DUMPABLE, 0)
        return watchdog.watch(_start(orders, argv), lifeline, orders)

    if sys.platform == "linux":
        prctl(_PR_SET_CHILD_SUBREAPER, 1)
    os.mkdir(orders.temporary, 0o700)
    program = _start(orders, argv)
    try:
        return watchdog.watch(program, lifeline, orders)
    finally:
        watchdog.end_all(program)
        remove(orders.temporary)


def _start(orders: Orders, argv: list[str]) -> int:
    if program := os.fork():
        return program
    os.setsid()
    os.chdir(orders.seen_as)
    os.mkdir(orders.temporary + "/home")
    os.umask(0o022)
    # However many processes the program starts, the watchdog gets its turn.
    os.nice(5)
    for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGXCPU, *_ENDING_SIGNALS):
        signal.signal(number, signal.SIG_DFL)
    if orders.method != UNCONFINED:
        linux.drop_privileges()
        if orders.method == LANDLOCK:
            landlock.restrict(orders)
        system_calls.restrict(in_namespaces=orders.method == NAMESPACES)
    _limit_resources(orders)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        os.write(2, os.fsencode(f"{argv[0]}: {error.strerror}\n"))
    os._exit(NOT_STARTED)


def _limit_resources(orders: Orders) -> None:
    limit(resource.RLIMIT_CORE, 0)
    limit(resource.RLIMIT_CPU, orders.cpu_seconds, grace=1)
    limit(resource.RLIMIT_FSIZE, orders.file_mb * MEGABYTE)
    if sys.platform == "linux":
        # Not address space, of which Node, Go and Java reserve far more than they use.
        limit(resource.RLIMIT_DATA, orders.memory_mb * MEGABYTE)
    if orders.method == NAMESPACES:
        # A backstop between the watchdog's looks. Outside a namespace it would count all a user's processes.
        limit(resource.RLIMIT_NPROC, 2 * orders.processes + 2)
