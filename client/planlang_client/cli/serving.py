"""`serve`: the services in the foreground."""

import contextlib
from argparse import Namespace

from planlang_client import services
from planlang_client.cli.exits import Exit
from planlang_client.cli.screen import Screen
from planlang_client.errors import InputError, PlanlangError


def serve(options: Namespace, screen: Screen) -> Exit:
    if options.server:
        raise InputError("BAD_USAGE", "`serve` is the server: give its address with --listen, not --server")
    if options.service == "kernel":
        if options.kernel:
            raise InputError(
                "BAD_USAGE", "--kernel is for an interpreter; a kernel's own address is --listen"
            )
        starting = services.kernel(options.config, options.listen)
        use = "planlang serve interpreter --kernel"
    else:
        starting = services.interpreter(
            config=options.config, kernel_address=options.kernel, listen=options.listen
        )
        use = "planlang COMMAND --server"
    with contextlib.suppress(KeyboardInterrupt), starting as service:
        screen.result({"service": service.name, "address": service.address}, [service.address])
        screen.tell([f"Serving until Ctrl-C. Use it with: {use} {service.address}"])
        raise PlanlangError("SERVICE_LOST", service.wait_until_lost())
    return Exit.DONE
