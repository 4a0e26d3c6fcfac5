"""What both services do alike: listen, offer health and reflection, and turn errors into statuses."""

import functools
import inspect
import logging
from collections.abc import AsyncIterator, Callable
from typing import Any, NoReturn, TypeVar

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from planlang_proto.channels import SERVER_OPTIONS
from planlang_proto.errors import REASON_HEADER, ServiceError, not_now

Context = grpc.aio.ServicerContext[Any, Any]
_Servicer = TypeVar("_Servicer")
_log = logging.getLogger(__name__)


async def start_server(
    address: str,
    service: ServiceDescriptor,
    servicer: _Servicer,
    register: Callable[[_Servicer, grpc.aio.Server], None],
) -> tuple[grpc.aio.Server, str]:
    """Serves `servicer`, and returns the server and its address, with the real port in place of port 0."""
    for method in service.methods:
        setattr(servicer, method.name, _reporting_errors(getattr(servicer, method.name)))
    server = grpc.aio.server(options=SERVER_OPTIONS)
    register(servicer, server)

    checks = health.aio.HealthServicer()
    await checks.set(service.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    names = [service.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(names, server)

    try:
        port = server.add_insecure_port(address)
    except RuntimeError:
        raise not_now("CANNOT_LISTEN", f"can't listen on {address}: it is in use, or is no address") from None
    await server.start()
    return server, address if address.startswith("unix:") else f"{address.rpartition(':')[0]}:{port}"


def _reporting_errors(handler: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(handler)
    async def unary(request: Any, context: Context) -> Any:
        try:
            return await handler(request, context)
        except Exception as error:
            await _abort(context, error)

    @functools.wraps(handler)
    async def streaming(request: Any, context: Context) -> AsyncIterator[Any]:
        responses = handler(request, context)
        try:
            async for response in responses:
                yield response
        except Exception as error:
            await _abort(context, error)
        finally:
            await responses.aclose()

    return streaming if inspect.isasyncgenfunction(handler) else unary


async def _abort(context: Context, error: Exception) -> NoReturn:
    if isinstance(error, grpc.aio.AioRpcError):
        error = ServiceError.received(error)
    if not isinstance(error, ServiceError):
        _log.error("a call failed", exc_info=error)
        error = ServiceError(grpc.StatusCode.INTERNAL, "INTERNAL", f"a fault in planlang: {error!r}")
    await context.abort(error.code, error.message, ((REASON_HEADER, error.reason),))
