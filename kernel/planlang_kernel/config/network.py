"""The way to an endpoint: its proxy, and whose certificates to trust."""

import ipaddress
import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from planlang_kernel.config.section import Section
from planlang_kernel.config.values import Route, is_loopback

_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def read_route(section: Section, base_url: str, environ: Mapping[str, str]) -> Route:
    proxy, proxy_setting = section.text("proxy"), section.name_of("proxy")
    if proxy is None:
        proxy, proxy_setting = _shells_proxy(base_url, environ)
    elif proxy == "none":
        proxy = ""
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"

    if path := section.path("ca_file", environ.get("HOME")):
        trusted = {section.name_of("ca_file"): str(path)}
    else:
        names = [name for name in _BUNDLE_VARIABLES if environ.get(name)][:1]
        trusted = {name: environ[name] for name in (*names, "SSL_CERT_DIR") if environ.get(name)}
    if not (base_url.startswith("https:") or proxy.startswith("https:")):
        trusted = {}
    return Route(proxy, proxy_setting if proxy else "", tuple(trusted.items()))


def with_absolute_paths(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables as a process in another folder needs them."""
    result = dict(environ)
    for name in filter(environ.get, (*_BUNDLE_VARIABLES, "SSL_CERT_DIR")):
        paths = environ[name].split(os.pathsep) if name == "SSL_CERT_DIR" else [environ[name]]
        result[name] = os.pathsep.join(str(Path(path).absolute()) for path in paths if path)
    return result


def _shells_proxy(base_url: str, environ: Mapping[str, str]) -> tuple[str, str]:
    """The proxy, and the variable that names it."""
    address = urlsplit(base_url)
    host, port = address.hostname or "", address.port or (443 if address.scheme == "https" else 80)
    exceptions = (environ.get("no_proxy") or environ.get("NO_PROXY", "")).lower().replace(",", " ").split()
    # A proxy can't reach this machine's loopback.
    if is_loopback(host) or any(_covers(entry, host, port) for entry in exceptions):
        return "", ""
    for name in (f"{address.scheme}_proxy", "all_proxy"):
        for spelling in (name, name.upper()):
            if proxy := environ.get(spelling, "").strip():
                return proxy, spelling
    return "", ""


def _covers(entry: str, host: str, port: int) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        domain = entry.removesuffix(f":{port}").lstrip("*.").strip("[]")
        return entry == "*" or f".{host}".endswith(f".{domain}")
