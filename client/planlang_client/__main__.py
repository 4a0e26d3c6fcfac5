"""`planlang`, and `python -m planlang_client`."""

import gc
import sys

_OBJECTS_PER_COLLECTION = 50_000


def run() -> int:
    # Most of a short command's time goes on loading code, which makes many objects and no garbage.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    from planlang_client.cli import main

    status = main()
    gc.freeze()  # Or Python would search them all once more as it ends.
    return status


if __name__ == "__main__":
    sys.exit(run())
