"""Turns a failed call into one of the client's errors."""

import re

import grpc

from planlang_client import errors
from planlang_proto.access import TOKEN_VARIABLE, is_socket
from planlang_proto.channels import MAX_REQUEST_BYTES
from planlang_proto.errors import ServiceError

_ERRORS = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InputError,
    grpc.StatusCode.OUT_OF_RANGE: errors.InputError,
    grpc.StatusCode.UNAUTHENTICATED: errors.InputError,
    grpc.StatusCode.PERMISSION_DENIED: errors.InputError,
    grpc.StatusCode.NOT_FOUND: errors.NotFoundError,
    grpc.StatusCode.ALREADY_EXISTS: errors.StateError,
    grpc.StatusCode.FAILED_PRECONDITION: errors.StateError,
    grpc.StatusCode.ABORTED: errors.StateError,
    grpc.StatusCode.UNAVAILABLE: errors.UnavailableError,
}
_LIMITS = {"TOO_LARGE": errors.InputError, "TOO_MANY_RUNS": errors.StateError}
_LOST = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.DEADLINE_EXCEEDED)
# What the interpreter is told if the kernel ends while it is being written to.
_PEER_GONE = "Internal error from Core"
# gRPC keeps the exception to itself. With messages that are valid, only a lack of memory raises one.
_OWN_FAILURE = re.compile(r"Exception (iterating requests|serializing request|deserializing response)!")


def error_of(failure: grpc.RpcError, address: str) -> errors.PlanlangError:
    received = ServiceError.received(failure)
    # gRPC's own messages are written for its developers.
    if received.reason == received.code.name:
        if received.code in _LOST or received.message == _PEER_GONE:
            return _unreachable(address, received.message)
        if received.code == grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in received.message:
            message = (
                f"a request can have at most {MAX_REQUEST_BYTES // 2**20} MB. Send large data as the work"
            )
            return errors.InputError("TOO_LARGE", message)
        if _OWN_FAILURE.fullmatch(received.message):
            return errors.lack_of_memory()
        if received.code == grpc.StatusCode.UNIMPLEMENTED:
            message = f"what listens at {address} is not a planlang interpreter, or is an older one"
            return errors.UnavailableError("NOT_AN_INTERPRETER", message)
    advice = f": set {TOKEN_VARIABLE}, or give a token file" if received.reason == "NO_TOKEN" else ""
    kind = _LIMITS.get(received.reason) or _ERRORS.get(received.code, errors.PlanlangError)
    return kind(received.reason, received.message + advice)


def _unreachable(address: str, details: str) -> errors.PlanlangError:
    if re.search(r"handshake|verification|certificate", details, re.IGNORECASE) and "ssl" in details.lower():
        message = (
            f"TLS with {address} failed. The server needs a certificate for that name, "
            "from a public authority or from one in the CA file"
        )
        return errors.InputError("BAD_TLS", message)
    hung_up = not is_socket(address) and "failed to connect" in details and "refused" not in details
    hint = " (if they use TLS, give a CA file)" if hung_up else ""
    return errors.UnavailableError("UNREACHABLE", f"can't reach the planlang services at {address}{hint}")
