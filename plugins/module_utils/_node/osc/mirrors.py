"""Private to slipway.kube. Reaches a registry the way that containerd's hosts.toml says."""

from __future__ import annotations

import http.client
import os
import ssl
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.error import HTTPError

from ..._base.errors import SlipwayError
from ..._osc import toml
from ..._osc.containerd.config import HOSTS
from ..install import network, registry

# A file as it will be once the document is applied. Empty if there is none.
Reader = Callable[[str], bytes]


class Endpoint(NamedTuple):
    root: str
    tls: ssl.SSLContext
    headers: dict[str, str]
    # Whether it may say what a tag means.
    resolves: bool

    def ask(self, path: str, method: str = "GET") -> http.client.HTTPResponse:
        return registry.ask(f"{self.root}/{path}", method, self.tls, self.headers)


def endpoints(upstream: str, read: Reader) -> list[Endpoint]:
    """The mirrors in order, and last the registry itself."""
    folder = f"{HOSTS}/{upstream}" if read(f"{HOSTS}/{upstream}/hosts.toml") else f"{HOSTS}/_default"
    try:
        config = toml.loads(read(f"{folder}/hosts.toml").decode())
        local = upstream.partition(":")[0] in ("localhost", "127.0.0.1")
        own = "registry-1.docker.io" if upstream == "docker.io" else f"http://{upstream}" if local else upstream
        tables = [*config.get("host", {}).items(), (config.get("server", own), config)]
        return [_endpoint(url, table, folder, read) for url, table in tables]
    except (AttributeError, TypeError, ValueError, ssl.SSLError) as error:
        raise SlipwayError(f"{folder}/hosts.toml, or a certificate that it names, cannot be used: {error}.") from None


def _endpoint(url: str, table: dict[str, Any], folder: str, read: Reader) -> Endpoint:
    url = url if "://" in url else f"https://{url}"
    tls = network.tls()
    for path in _listed(table.get("ca", [])):
        tls.load_verify_locations(cadata=read(os.path.join(folder, path)).decode())
    if table.get("skip_verify"):
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    headers = {name: ", ".join(_listed(value)) for name, value in table.get("header", {}).items()}
    root = url.rstrip("/") if table.get("override_path") else registry.api_root(url)
    return Endpoint(root, tls, headers, "resolve" in table.get("capabilities", ["resolve"]))


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def silent_mirrors(upstream: str, read: Reader) -> Iterator[str]:
    """Any status is an answer."""
    for endpoint in endpoints(upstream, read)[:-1]:
        try:
            endpoint.ask("", "HEAD").close()
        except HTTPError:
            continue
        except (OSError, http.client.HTTPException):
            yield endpoint.root
