"""Private to slipway.kube. Puts many names into few words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable


def listing(names: Iterable[str], most: int = 10) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def by_message(findings: Iterable[tuple[str, str]]) -> list[str]:
    """From (host, message) pairs, one line for each message: a thousand hosts often share one fault."""
    hosts = defaultdict(list)
    for host, message in findings:
        hosts[message].append(host)
    return [f"{listing(names)}: {message}" for message, names in hosts.items()]
