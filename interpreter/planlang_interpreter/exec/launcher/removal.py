"""Removes a folder that a program had the run of.

It starts no process: once process 1 of its namespace has ended, the launcher can't.
"""

import os

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def remove(folder: str) -> None:
    """Even if the program took away its permissions, or nested it deeper than a path can reach."""
    try:
        top = _open(folder)
    except OSError:
        return
    try:
        pending = _lift_out(top, top)
        while pending:
            inner = _open(name := pending.pop(), top)
            try:
                pending += _lift_out(inner, top)
            finally:
                os.close(inner)
            os.rmdir(name, dir_fd=top)
        os.rmdir(folder)
    except OSError:
        return  # A process that escaped an unconfined run may still be writing there.
    finally:
        os.close(top)


def _open(name: str, parent: int | None = None) -> int:
    try:
        handle = os.open(name, _FOLDER, dir_fd=parent)
    except PermissionError:
        os.chmod(name, 0o700, dir_fd=parent)
        handle = os.open(name, _FOLDER, dir_fd=parent)
    os.fchmod(handle, 0o700)
    return handle


def _lift_out(folder: int, top: int) -> list[str]:
    """Deletes a folder's files, and moves its folders to `top`. Returns their new names."""
    with os.scandir(folder) as found:
        entries = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in found]
    lifted = []
    for name, is_folder in entries:
        if is_folder:
            os.close(_open(name, folder))  # Only a folder that may be written can be moved.
            lifted.append(os.urandom(16).hex())
            os.rename(name, lifted[-1], src_dir_fd=folder, dst_dir_fd=top)
        else:
            os.unlink(name, dir_fd=folder)
    return lifted
