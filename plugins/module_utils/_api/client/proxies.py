"""Private to slipway.kube. Which proxy leads to a server, by the rules of Go and so of kubectl."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import unquote, urlsplit

from ..._base.errors import SlipwayError
from .login import basic


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def from_environment(server: str) -> str:
    """Empty for none."""
    parts = urlsplit(server)
    host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    exempt = ["127.0.0.0/8", "::1", *_variable("no_proxy").lower().replace(" ", "").split(",")]
    if host == "localhost" or any(_covers(entry, host, port) for entry in exempt if entry):
        return ""
    proxy = _variable(f"{parts.scheme}_proxy")
    return proxy if "://" in proxy or not proxy else f"http://{proxy}"


def _covers(entry: str, host: str, port: int) -> bool:
    """example.com covers itself and its subdomains, and .example.com only the subdomains."""
    if entry == "*":
        return True
    name, _colon, only = entry.rpartition(":")
    if not (only.isdecimal() and (name.endswith("]") or ":" not in name) and name):
        name, only = entry, str(port)
    if int(only) != port:
        return False
    try:
        address = ip_address(host)
    except ValueError:
        return host == name or host.endswith("." + name.removeprefix("*.").removeprefix("."))
    with contextlib.suppress(ValueError):
        return address in ip_network(name.strip("[]"), strict=False)
    return False


def pool(proxy: str, options: Mapping[str, Any]) -> Any:
    """The proxy's login is taken out of its URL, which the library may quote."""
    import urllib3

    if not proxy:
        return urllib3.PoolManager(**options)
    try:
        parts = urlsplit(proxy)
        if parts.scheme not in ("http", "https", "socks5", "socks5h") or not parts.hostname or parts.port == 0:
            raise ValueError
    except ValueError:
        raise SlipwayError(
            "The proxy in the kubeconfig or in HTTPS_PROXY is not an http, https or socks5 URL."
        ) from None
    place, username, password = (
        parts.netloc.rpartition("@")[2],
        *map(unquote, (parts.username or "", parts.password or "")),
    )
    if parts.scheme in ("http", "https"):
        login = {"Proxy-Authorization": basic(username, password)} if username else {}
        return urllib3.ProxyManager(f"{parts.scheme}://{place}", proxy_headers=login, **options)
    try:
        from urllib3.contrib.socks import SOCKSProxyManager
    except ImportError:
        raise SlipwayError("A SOCKS proxy needs this Python package on the controller: pip install PySocks") from None
    # Go always leaves the server's name for the proxy to resolve.
    return SOCKSProxyManager(f"socks5h://{place}", username or None, password or None, **options)
