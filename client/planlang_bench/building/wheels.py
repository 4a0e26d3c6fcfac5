"""Fetches a pinned wheel from the package index that pip would use, and keeps it."""

import configparser
import hashlib
import html
import os
import re
import ssl
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import httpx
import platformdirs

from planlang_client.errors import UnavailableError

_PYPI = "https://pypi.org/simple/"


@dataclass(frozen=True)
class Wheel:
    file: str
    sha256: str

    def content(self) -> bytes:
        kept = platformdirs.user_cache_path("planlang") / "wheels" / self.file
        if kept.is_file() and self._fits(data := kept.read_bytes()):
            return data
        data = self._download(kept.parent)
        kept.parent.mkdir(parents=True, exist_ok=True)
        # A write that is cut short fails the hash, and is made again.
        kept.write_bytes(data)
        return data

    def _fits(self, data: bytes) -> bool:
        return hashlib.sha256(data).hexdigest() == self.sha256

    def _download(self, cache: Path) -> bytes:
        settings = _pip_settings()
        causes = []
        for index in [settings.get("index-url") or _PYPI, *settings.get("extra-index-url", "").split()]:
            try:
                if self._fits(data := self._download_from(index, settings.get("cert"))):
                    return data
                cause = "its SHA-256 is not the recipe's"
            except httpx.HTTPStatusError as error:
                cause = f"HTTP {error.response.status_code}"
            except (httpx.HTTPError, httpx.InvalidURL, OSError, LookupError, ValueError) as error:
                cause = str(error) or type(error).__name__
            causes.append(f"{re.sub(r'//[^/]*@', '//', index)} ({cause})")
        advice = f"Set PIP_INDEX_URL to another index, or put the file in {cache}."
        raise UnavailableError("NO_WHEEL", f"can't get {self.file} from {' or '.join(causes)}. {advice}")

    def _download_from(self, index: str, certificate: str | None) -> bytes:
        project = re.sub(r"[_.]+", "-", self.file.partition("-")[0]).lower()
        address, page = _get(f"{index.rstrip('/')}/{project}/", certificate)
        for link in re.findall(r"""href=["']([^"']+)""", page.decode(errors="replace")):
            url = urldefrag(urljoin(address, html.unescape(link))).url
            if unquote(urlsplit(url).path).endswith(f"/{self.file}"):
                return _get(url, certificate)[1]
        raise LookupError("it is not listed")


def _get(url: str, certificate: str | None) -> tuple[str, bytes]:
    """The address after redirects, and what is there."""
    if url.startswith("file:"):
        path = Path(unquote(urlsplit(url).path))
        return url, (path / "index.html" if path.is_dir() else path).read_bytes()
    verify = ssl.create_default_context(cafile=certificate) if certificate else True
    reply = httpx.get(url, headers={"accept": "text/html"}, follow_redirects=True, timeout=60, verify=verify)
    return str(reply.raise_for_status().url), reply.content


def _pip_settings() -> dict[str, str]:
    """From pip's files and variables, in its order. Pip itself need not be installed."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    own = [Path.home() / ".pip", Path.home() / ".config/pip", platformdirs.user_config_path("pip")]
    folders = [*(Path(folder, "pip") for folder in shared), Path("/etc"), *own, Path(sys.prefix)]
    files = [] if named == os.devnull else [*(folder / "pip.conf" for folder in folders), Path(named)]
    settings: dict[str, str] = {}
    for file in files:
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read(file, encoding="utf-8")
        except (configparser.Error, UnicodeError):
            continue
        for section in filter(parser.has_section, ("global", "install", "download")):
            settings |= {name.replace("_", "-"): value for name, value in parser.items(section)}
    for name in ("index-url", "extra-index-url", "cert"):
        if value := os.environ.get(f"PIP_{name.upper().replace('-', '_')}"):
            settings[name] = value
    return settings
