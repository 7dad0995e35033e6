"""Private to slipway.kube. How downloads leave this process: the proxy, private authorities and credentials."""

from __future__ import annotations

import base64
import contextlib
import ipaddress
import json
import os
import ssl
from collections.abc import Mapping
from typing import Any
from urllib import request
from urllib.parse import urlsplit

from ..._base.addresses import proxy_environment

OPTION = {"network": {"type": "str", "no_log": True}}
_settings: dict[str, Any] = {}


def use(option: str | None) -> None:
    """Also for the programs that it runs, such as apt."""
    _settings.update(json.loads(option or "{}"))
    os.environ.update(proxy_environment(_settings.get("proxy"), _settings.get("no_proxy")))


def has_credentials() -> bool:
    return bool(_settings.get("registry_credentials"))


def tls() -> ssl.SSLContext:
    context = ssl.create_default_context()
    if authorities := _settings.get("ca_certificates"):
        # Python 3.13's strict mode refuses many a home-made CA that containerd accepts.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.load_verify_locations(cadata=authorities)
    return context


def authorization(url: str) -> dict[str, str]:
    own = (_settings.get("registry_credentials") or {}).get(urlsplit(url).netloc)
    pair = base64.b64encode(f"{own['username']}:{own['password']}".encode()).decode() if own else None
    return {"Authorization": f"Basic {pair}"} if pair else {}


def _is_exempt(host: str) -> bool:
    """urllib knows names and addresses in no_proxy, but no ranges."""
    for entry in _settings.get("no_proxy") or ():
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False):
                return True
    return False


def open_url(
    url: str,
    timeout: float,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    context: ssl.SSLContext | None = None,
) -> Any:
    """No Authorization follows a redirect."""
    asking = request.Request(url, method=method)
    for name, value in (headers or {}).items():
        (asking.add_header if name == "Accept" else asking.add_unredirected_header)(name, value)
    proxies = request.ProxyHandler({} if _is_exempt(urlsplit(url).hostname or "") else None)
    secure = request.HTTPSHandler(context=context or tls())
    return request.build_opener(proxies, secure).open(asking, timeout=timeout)
