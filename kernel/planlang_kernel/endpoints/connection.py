"""Connecting to an endpoint, through any proxy, and what to change when that fails."""

import functools
import os
import ssl
from pathlib import Path

import httpx

from planlang_kernel.config.values import EndpointConfig
from planlang_kernel.endpoints.faults import proxy_advice, quote, setting, url_setting
from planlang_kernel.endpoints.outcomes import Fault, Trouble

# httpx looks through its whole pool for each request, so one large pool is quadratic.
CONNECTIONS_PER_POOL = 4
_CONNECT_SECONDS = 10
# Below the 5 s after which many servers close an idle connection: a request that meets the closing
# can't be told from one that was billed.
_KEEPALIVE_SECONDS = 4


class BadRoute(Exception):
    """The proxy or the certificates can't be used. The message names the setting."""


def new_pool(config: EndpointConfig) -> httpx.AsyncClient:
    headers = {"Content-Type": "application/json", "User-Agent": "planlang"}
    if config.key:
        is_bearer = config.auth_header.lower() == "authorization"
        headers[config.auth_header] = f"Bearer {config.key}" if is_bearer else config.key
    return httpx.AsyncClient(
        headers=headers,
        # Loading certificates is slow, and plain HTTP needs none: redirects are not followed.
        verify=config.base_url.startswith("https:") and _trusting(config.route.trusted),
        proxy=_proxy(config),
        trust_env=False,
        timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
        limits=httpx.Limits(max_connections=CONNECTIONS_PER_POOL, keepalive_expiry=_KEEPALIVE_SECONDS),
    )


def not_connected(config: EndpointConfig, error: Exception) -> Fault:
    cause = describe(config, error)
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        trouble = Trouble.MISCONFIGURED
        advice = (
            f"If a private authority signed its certificate, name that one's PEM file in "
            f"{setting(config, 'ca_file')} or SSL_CERT_FILE. Else check {url_setting(config)}"
        )
    elif config.route.proxy:
        trouble, advice = Trouble.UNREACHABLE, proxy_advice(config)
    elif "[SSL" in cause:
        trouble = Trouble.UNREACHABLE
        advice = f"If the server has no TLS, start {url_setting(config)} with http://"
    else:
        trouble, advice = Trouble.UNREACHABLE, f"Check that the server is running, and {url_setting(config)}"
    return Fault(trouble, f"can't connect to {config.base_url} ({cause}). {advice}")


def describe(config: EndpointConfig, error: Exception) -> str:
    return quote(config, str(error)) or type(error).__name__


def _proxy(config: EndpointConfig) -> httpx.Proxy | None:
    route = config.route
    if not route.proxy:
        return None
    try:
        url = httpx.URL(route.proxy)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) >= 2**16:
        raise BadRoute(
            f"{route.proxy_setting} must be the URL of an http or https proxy. "
            f'To use none, set {setting(config, "proxy")} = "none"'
        )
    return httpx.Proxy(url, ssl_context=_trusting(route.trusted) if url.scheme == "https" else None)


@functools.cache
def _trusting(trusted: tuple[tuple[str, str], ...]) -> ssl.SSLContext:
    if not trusted:
        context = httpx.create_ssl_context(trust_env=False)
        # Where a company installs its own authority.
        context.load_default_certs()
        return context
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    for name, path in trusted:
        try:
            if name == "SSL_CERT_DIR" or Path(path).is_dir():
                for folder in filter(None, path.split(os.pathsep)):
                    context.load_verify_locations(capath=folder)
            else:
                context.load_verify_locations(cafile=path)
        except OSError as error:
            problem = "it holds none in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
            raise BadRoute(f"can't read certificates from {path}, which {name} names: {problem}") from None
    return context
