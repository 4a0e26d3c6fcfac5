"""Removes a folder that a program had the run of."""

import os


def remove(folder: str) -> None:
    """Even if the program took away its permissions, or nested it deeper than Python can follow."""
    try:
        os.rmdir(folder)
    except FileNotFoundError:
        return
    except OSError:
        script = 'exec 2>/dev/null; rm -rf -- "$1" || { chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }'
        os.waitpid(os.posix_spawn("/bin/sh", ["sh", "-c", script, "sh", folder], {"PATH": os.defpath}), 0)
