"""HTTP to one endpoint."""

import asyncio
import functools
import ssl

import httpx

from planlang_kernel.config.values import EndpointConfig, is_loopback
from planlang_kernel.endpoints.faults import quote, url_setting
from planlang_kernel.endpoints.outcomes import Completion, Fault, Trouble
from planlang_kernel.endpoints.reply import read_reply
from planlang_kernel.endpoints.request import request_body
from planlang_proto.v1.kernel_pb2 import Question
from planlang_proto.v1.settings_pb2 import Model

# httpx looks through its whole pool for each request, so one large pool is quadratic.
_CONNECTIONS_PER_POOL = 4
_CONNECT_SECONDS = 5
# Below the 5 s after which many servers close an idle connection: a request that meets the closing
# can't be told from one that was billed.
_KEEPALIVE_SECONDS = 4
_LARGEST_REPLY_BYTES = 32 * 1024 * 1024
_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.UnsupportedProtocol)


@functools.cache
def _shared_ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class EndpointClient:
    """Its caller limits how many attempts are under way; pools are added as they are needed."""

    def __init__(self, config: EndpointConfig) -> None:
        self.config = config
        self._url = f"{config.base_url}/chat/completions{'?' if config.query else ''}{config.query}"
        self._pools: list[httpx.AsyncClient] = []
        # A pool is here once for each of its connections that is free.
        self._free: list[httpx.AsyncClient] = []

    async def attempt(self, model: Model, question: Question) -> Completion | Fault:
        config = self.config
        try:
            url = httpx.URL(self._url)
            pool = self._free.pop() if self._free else self._add_pool()
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            return self._unreachable(error)
        try:
            async with asyncio.timeout(config.deadline_seconds):
                return await self._post(pool, url, question, request_body(config, model, question))
        except _NOT_SENT as error:
            return self._unreachable(error)
        except TimeoutError:
            late = f"{config.base_url} gave no answer in {config.deadline_seconds:g} s (deadline_seconds)"
            return Fault(Trouble.FINAL, late, billable=True)
        except (httpx.HTTPError, OSError) as error:
            broken = f"the connection to {config.base_url} broke ({self._describe(error)})"
            return Fault(Trouble.TRANSIENT, broken, billable=True)
        finally:
            self._free.append(pool)

    async def close(self) -> None:
        for pool in self._pools:
            await pool.aclose()

    async def _post(
        self, pool: httpx.AsyncClient, url: httpx.URL, question: Question, body: bytes
    ) -> Completion | Fault:
        async with pool.stream("POST", url, content=body) as response:
            data = bytearray()
            async for chunk in response.aiter_bytes():
                data += chunk
                if len(data) > _LARGEST_REPLY_BYTES:
                    return Fault(Trouble.FINAL, f"{self.config.base_url} sent over 32 MiB", billable=True)
        return read_reply(self.config, question, response.status_code, response.headers, bytes(data))

    def _add_pool(self) -> httpx.AsyncClient:
        config = self.config
        headers = {"Content-Type": "application/json", "User-Agent": "planlang"}
        if config.key:
            headers["Authorization"] = f"Bearer {config.key}"
        pool = httpx.AsyncClient(
            headers=headers,
            # Loading certificates is slow, and plain HTTP needs none: redirects are not followed.
            verify=config.base_url.startswith("https:") and _shared_ssl_context(),
            # A proxy can't reach this machine's loopback.
            trust_env=not is_loopback(config.host),
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=_CONNECTIONS_PER_POOL, keepalive_expiry=_KEEPALIVE_SECONDS),
        )
        self._pools.append(pool)
        self._free += [pool] * (_CONNECTIONS_PER_POOL - 1)
        return pool

    def _unreachable(self, error: Exception) -> Fault:
        return Fault(
            Trouble.UNREACHABLE,
            f"can't connect to {self.config.base_url} ({self._describe(error)}). "
            f"Check that the server is running, and {url_setting(self.config)}",
        )

    def _describe(self, error: Exception) -> str:
        return quote(self.config, str(error)) or type(error).__name__
