"""Private to slipway.kube. Network addresses as text."""

from __future__ import annotations


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
