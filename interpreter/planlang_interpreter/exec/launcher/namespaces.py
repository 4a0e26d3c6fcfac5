"""The first choice: a machine of the program's own, which holds only what it may read."""

import fcntl
import os
import struct

from planlang_interpreter.exec.launcher.linux import call
from planlang_interpreter.exec.launcher.orders import Orders
from planlang_interpreter.restrictions import call_column

_NEW_USER, _NEW_PID, _NEW_NET = 0x10000000, 0x20000000, 0x40000000
_NEW_MOUNT, _NEW_UTS, _NEW_IPC = 0x20000, 0x4000000, 0x8000000
_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC, _BIND, _RECURSIVE, _PRIVATE = 1, 2, 4, 8, 0x1000, 0x4000, 0x40000
_MOUNT_SETATTR, _PIVOT_ROOT = 442, (155, 41)
_AT_CWD, _AT_RECURSIVE, _DETACH = -100, 0x8000, 2
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_DEVICES = ("null", "zero", "full", "random", "urandom")
_DEVICE_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
    "/dev/ptmx": "pts/ptmx",
}


def enter() -> None:
    """Makes this process's next child process 1. When that ends, Linux kills all below it."""
    user, group = os.geteuid(), os.getegid()
    call("unshare", _NEW_USER | _NEW_PID, doing="create a user namespace")
    _write("/proc/self/setgroups", "deny")
    _write("/proc/self/uid_map", f"{user} {user} 1")
    _write("/proc/self/gid_map", f"{group} {group} 1")


def furnish(orders: Orders) -> None:
    """Gives process 1 its own network and files."""
    call("unshare", _NEW_MOUNT | _NEW_NET | _NEW_IPC | _NEW_UTS, doing="create namespaces")
    call("sethostname", "localhost", len("localhost"), doing="set the host name")
    _start_loopback()
    _mount(None, "/", None, _RECURSIVE | _PRIVATE)

    # The new root is built over the folder, which stays within reach through a descriptor.
    root = orders.folder
    folder = os.open(root, os.O_PATH)
    _mount("tmpfs", root, "tmpfs", _NO_SUID | _NO_DEVICES, "mode=755")
    for path in ("/tmp", "/dev/shm"):
        os.makedirs(root + path)
        _mount("tmpfs", root + path, "tmpfs", _NO_SUID | _NO_DEVICES, f"size={orders.memory_mb}m")
    for path, target in (orders.links | _DEVICE_LINKS).items():
        os.makedirs(os.path.dirname(root + path), exist_ok=True)
        os.symlink(target, root + path)
    for path in orders.readable:
        if os.path.exists(path):
            _bind(path, root + path, _RECURSIVE)
            _restrict(root + path, _READ_ONLY | _NO_SUID | _NO_DEVICES, _AT_RECURSIVE)
    for name in _DEVICES:
        _bind(f"/dev/{name}", f"{root}/dev/{name}")
        _restrict(f"{root}/dev/{name}", _READ_ONLY)
    _bind(f"/proc/self/fd/{folder}", root + orders.seen_as)
    os.close(folder)
    os.mkdir(root + "/dev/pts")
    _mount("devpts", root + "/dev/pts", "devpts", _NO_SUID | _NO_EXEC, "newinstance,ptmxmode=666,max=64")
    # Read-only, because root needs no capability to write the kernel's settings.
    os.mkdir(root + "/proc")
    _mount("proc", root + "/proc", "proc", _READ_ONLY | _NO_SUID | _NO_DEVICES | _NO_EXEC)
    _restrict(root, _READ_ONLY)

    os.chdir(root)
    call("syscall", _PIVOT_ROOT[call_column() or 0], ".", ".", doing="change the root folder")
    call("umount2", ".", _DETACH, doing="let go of the old root folder")
    os.chdir("/")


def _start_loopback() -> None:
    internet, datagrams = 2, 2
    handle = call("socket", internet, datagrams, 0, doing="start a loopback interface")
    fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    os.close(handle)


def _bind(source: str, target: str, flags: int = 0) -> None:
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    else:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.close(os.open(target, os.O_CREAT | os.O_RDONLY))
    _mount(source, target, None, _BIND | flags)


def _mount(source: str | None, target: str, kind: str | None, flags: int, options: str | None = None) -> None:
    call("mount", source, target, kind, flags, options, doing=f"mount {source or target}")


def _restrict(path: str, attributes: int, flags: int = 0) -> None:
    change = struct.pack("4Q", attributes, 0, 0, 0)
    call("syscall", _MOUNT_SETATTR, _AT_CWD, path, flags, change, len(change), doing="make a mount read-only")


def _write(path: str, text: str) -> None:
    with open(path, "wb", buffering=0) as file:
        file.write(text.encode())
