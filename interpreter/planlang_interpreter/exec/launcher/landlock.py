"""The second choice, for containers and distributions that forbid user namespaces."""

import os
import struct

from planlang_interpreter.exec.launcher.linux import call
from planlang_interpreter.exec.launcher.orders import Orders

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH = 1, 1
# The first version that keeps signals in. Without that, the program could kill its watchdog.
_NEEDED_VERSION = 6
_SCOPE_SOCKETS_AND_SIGNALS = 0b11

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER, _TRUNCATE = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 14
_MAKE_DEVICES = 1 << 6 | 1 << 11
_EVERYTHING = (1 << 16) - 1
_READ = _EXECUTE | _READ_FILE | _READ_FOLDER
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE


def restrict(orders: Orders) -> None:
    if call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION, doing="use Landlock") < _NEEDED_VERSION:
        raise OSError("can't use Landlock: it needs Linux 6.12 or later")
    handled = struct.pack("3Q", _EVERYTHING, 0, _SCOPE_SOCKETS_AND_SIGNALS)
    rules = call("syscall", _CREATE_RULESET, handled, len(handled), 0, doing="use Landlock")
    # Landlock itself closes the environment, memory and descriptors of processes outside.
    for path in (*orders.readable, "/proc", "/dev/random", "/dev/urandom"):
        _allow(rules, path, _READ)
    for path in ("/dev/null", "/dev/zero", "/dev/full"):
        _allow(rules, path, _FOR_FILES)
    for path in (orders.folder, orders.temporary):
        _allow(rules, path, _EVERYTHING & ~_MAKE_DEVICES)
    call("syscall", _RESTRICT_SELF, rules, 0, doing="use Landlock")
    os.close(rules)


def _allow(rules: int, path: str, access: int) -> None:
    if os.path.exists(path):
        handle = os.open(path, os.O_PATH)
        rule = struct.pack("=Qi", access if os.path.isdir(path) else access & _FOR_FILES, handle)
        call("syscall", _ADD_RULE, rules, _PATH_BENEATH, rule, 0, doing=f"allow {path}")
        os.close(handle)
