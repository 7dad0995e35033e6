"""Private to slipway.kube. The checks of a host that slipway_ignore_preflight_errors can skip."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .host import Host

Finding = tuple[str, str]


def unignored(host: Host, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Turns (check, message) into (host, message). A check without a name cannot be ignored."""
    ignored = {name.lower() for name in host.settings.ignore_preflight_errors}
    for check, message in findings:
        if not check:
            yield host.name, message
        elif not ignored & {check.lower(), "all"}:
            yield host.name, f"{message} [{check}]"
