"""Private to slipway.kube. Network addresses as text."""

from __future__ import annotations

from collections.abc import Sequence


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def reachable(bound: str) -> str:
    """Where a Go server answers on its own host. One that is bound to :: takes IPv4 too, and IPv6 may be off."""
    return "127.0.0.1" if bound in ("", "0.0.0.0", "::") else bound


def proxy_environment(proxy: str | None, no_proxy: Sequence[str] | None) -> dict[str, str]:
    if not proxy:
        return {}
    exempt = ",".join(["localhost", "127.0.0.1", "::1", *(no_proxy or ())])
    values = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": exempt}
    return {spelt: value for name, value in values.items() for spelt in (name, name.upper())}
