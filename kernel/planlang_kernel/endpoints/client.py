"""HTTP to one endpoint."""

import asyncio
import json
from collections import deque

import httpx

from planlang_kernel.config.values import EndpointConfig
from planlang_kernel.endpoints.connection import (
    CONNECTIONS_PER_POOL,
    BadRoute,
    describe,
    new_pool,
    not_connected,
)
from planlang_kernel.endpoints.faults import setting
from planlang_kernel.endpoints.outcomes import Completion, Fault, Trouble
from planlang_kernel.endpoints.reply import read_reply
from planlang_kernel.endpoints.request import request_body
from planlang_proto.v1.kernel_pb2 import Question
from planlang_proto.v1.settings_pb2 import Model

_LARGEST_REPLY_BYTES = 32 * 1024 * 1024
_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.UnsupportedProtocol)


class EndpointClient:
    """Its caller limits how many attempts are under way; pools are added as they are needed."""

    def __init__(self, config: EndpointConfig, unit: str) -> None:
        self.config, self._unit = config, unit
        self._url = f"{config.base_url}/chat/completions{'?' if config.query else ''}{config.query}"
        self._pools: list[httpx.AsyncClient] = []
        # A pool is here once for each of its connections that is free.
        self._free: list[httpx.AsyncClient] = []
        # Hashes of a model and a schema that it would not enforce. The prompt states the schema anyway.
        self._refused_formats: deque[int] = deque(maxlen=256)

    async def attempt(self, model: Model, question: Question) -> Completion | Fault:
        body = request_body(self.config, model, question, self._unit)
        form = hash((model.name, question.schema_json))
        if form in self._refused_formats:
            body.pop("response_format", None)
        outcome = await self._send(question, json.dumps(body).encode())
        if isinstance(outcome, Fault) and outcome.blames_format and "response_format" in body:
            self._refused_formats.append(form)
            return Fault(Trouble.TRANSIENT, outcome.message)
        return outcome

    async def close(self) -> None:
        for pool in self._pools:
            await pool.aclose()

    async def _send(self, question: Question, body: bytes) -> Completion | Fault:
        config = self.config
        try:
            url = httpx.URL(self._url)
            pool = self._free.pop() if self._free else self._add_pool()
        except BadRoute as error:
            return Fault(Trouble.MISCONFIGURED, str(error))
        except (OSError, ValueError, httpx.InvalidURL) as error:
            return not_connected(config, error)
        try:
            async with asyncio.timeout(config.deadline_seconds):
                return await self._post(pool, url, question, body)
        except _NOT_SENT as error:
            return not_connected(config, error)
        except TimeoutError:
            late = (
                f"{config.base_url} gave no answer in {config.deadline_seconds:g} s. If it is just slow, "
                f"raise {setting(config, 'deadline_seconds')} or lower its concurrency"
            )
            return Fault(Trouble.FINAL, late, billable=True)
        except (httpx.HTTPError, OSError) as error:
            broken = f"the connection to {config.base_url} broke ({describe(config, error)})"
            return Fault(Trouble.TRANSIENT, broken, billable=True)
        finally:
            self._free.append(pool)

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
        pool = new_pool(self.config)
        self._pools.append(pool)
        self._free += [pool] * (CONNECTIONS_PER_POOL - 1)
        return pool
