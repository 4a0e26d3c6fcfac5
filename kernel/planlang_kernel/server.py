"""Putting a kernel together, and taking it apart in the right order."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from planlang_kernel.runs.registry import Registry
from planlang_kernel.service import KernelService
from planlang_kernel.setup import Setup
from planlang_kernel.store import Store, ledger
from planlang_proto.serving import Listener, start_server
from planlang_proto.v1 import kernel_pb2
from planlang_proto.v1.kernel_pb2_grpc import add_KernelServicer_to_server

# When told to stop: how long calls in flight get to land, and open streams to end.
_LANDING_SECONDS = 2
_STREAM_SECONDS = 0.2


@asynccontextmanager
async def serving(
    store_path: Path, setup: Setup, address: str, public: Listener | None = None
) -> AsyncIterator[tuple[str, Registry]]:
    """Serves for the length of the block, and gives the real address: the public one, if there is one.

    Whoever reaches `address` is trusted.
    """
    async with AsyncExitStack() as stack:
        store = Store(store_path)
        stack.push_async_callback(store.close)
        if setup.answers:
            await store.write(ledger.add_missing, setup.answers)
        registry = await Registry.recover(store, setup)
        stack.push_async_callback(registry.close, _LANDING_SECONDS)
        service = kernel_pb2.DESCRIPTOR.services_by_name["Kernel"]
        servicer = KernelService(store, setup.settings, registry)
        for listener in filter(None, [Listener(address, tokens=None), public]):
            server, address = await start_server(listener, service, servicer, add_KernelServicer_to_server)
            stack.push_async_callback(server.stop, _STREAM_SECONDS)
        stack.callback(registry.interrupt_all)
        yield address, registry
