"""The command line. `options` lists the commands, and each one's code is imported only when it is used."""

import importlib
import os
import signal
import sys
from collections.abc import Sequence

from planlang_client.cli.parser import parse
from planlang_client.errors import (
    InputError,
    NotFoundError,
    PlanlangError,
    StateError,
    UnavailableError,
    reporting_lack_of_memory,
)
from planlang_client.terminal.exits import Exit
from planlang_client.terminal.screen import Screen


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    screen = Screen(as_json="--json" in arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Failures are reported in our own words, without gRPC's log lines between them.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        with reporting_lack_of_memory():
            options = parse(arguments)
            module, _, function = options.handler.partition(":")
            handler = getattr(importlib.import_module(module), function)
            return int(handler(options, screen))
    except (InputError, NotFoundError, StateError, UnavailableError) as error:
        screen.error(error)
        return Exit.BAD_INPUT
    except PlanlangError as error:
        screen.error(error)
        return Exit.FAILED
    except OSError as error:
        screen.error(PlanlangError("SYSTEM_ERROR", str(error)))
        return Exit.FAILED
    except KeyboardInterrupt:
        screen.error(PlanlangError("INTERRUPTED", "interrupted"))
        return Exit.FAILED
