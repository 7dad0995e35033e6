"""Private to slipway.kube. The checks of a host that slipway_ignore_preflight_errors can skip."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .host import Host

Finding = tuple[str, str]


def is_ignored(host: Host, check: str) -> bool:
    return any(name.lower() in (check.lower(), "all") for name in host.settings.ignore_preflight_errors)


def unignored(host: Host, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Turns (check, message) into (host, message). A check without a name cannot be ignored."""
    for check, message in findings:
        if not check:
            yield host.name, message
        elif not is_ignored(host, check):
            yield host.name, f"{message} [{check}]"
