"""Private to slipway.kube. Puts many names into few words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable


def listing(names: Iterable[str], most: int = 10) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def with_verb(names: Iterable[str], verb: str) -> str:
    """The subject of a sentence, with `verb` made plural if there are several names."""
    names = list(names)
    plural = {"is": "are", "has": "have", "does": "do"}.get(verb, verb.removesuffix("s"))
    return f"{listing(names)} {plural if len(names) > 1 else verb}"


def each_of(names: Iterable[str]) -> str:
    """Begins a sentence that is worded for one."""
    names = list(names)
    return "Each of " * (len(names) > 1) + listing(names)


def by_message(findings: Iterable[tuple[str, str]]) -> list[str]:
    """From (host, message) pairs, one line for each message: a thousand hosts often share one fault."""
    hosts = defaultdict(list)
    for host, message in findings:
        hosts[message].append(host)
    return [f"{listing(names)}: {message}" for message, names in hosts.items()]
