"""Private to slipway.kube. Shows what an apply does, without its secrets. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .entry import Entry

MAX_DIFF_BYTES = 100_000
# Their source would be most of a new host's diff.
_OUR_PROGRAMS = re.compile(r"/etc/slipway/(routes|firewall/\w+)\.py")


def holds_keys(*entries: Entry | None) -> bool:
    """An EncryptionConfiguration is a secret, whether or not its entry says so."""
    return any(entry and re.search(rb"""kind["']?: *["']?EncryptionConfig""", entry.data) for entry in entries)


def scrub(message: str, secrets: Iterable[Entry | None]) -> str:
    """A unit that fails often prints the line that it could not read."""
    lines = {line.strip() for entry in secrets if entry for line in entry.data.decode(errors="replace").splitlines()}
    values = {line.partition(mark)[2].strip(" \"',") for line in lines for mark in "=:"}
    values |= {word for line in lines for word in re.findall(r"[\w+/]{20,}=*", line)}
    for text in sorted(lines | values, key=len, reverse=True):
        if len(text) >= 6:
            message = message.replace(text, "********")
    return message


def diff(path: str, before: Entry | None, after: Entry | None, hidden: bool) -> dict[str, str]:
    shown = {}
    for side, entry in (("before", before), ("after", after)):
        shown[f"{side}_header"] = path + (f" (mode {entry.mode:04o})" if entry and not entry.link else "")
        shown[side] = _show(path, entry, side, hidden)
    if shown["before"] == shown["after"]:
        # Ansible prints nothing, not even the headers, when the texts are equal.
        shown.update({side: shown[f"{side}_header"] + "\n" for side in ("before", "after")})
    return shown


def _show(path: str, entry: Entry | None, side: str, hidden: bool) -> str:
    if entry is None:
        return ""
    if entry.link:
        return f"link to {entry.link}\n"
    if hidden:
        return f"(sensitive content, {side})\n"
    if _OUR_PROGRAMS.fullmatch(path):
        return f"(a program of slipway.kube, {len(entry.data)} bytes, {side})\n"
    if len(entry.data) > MAX_DIFF_BYTES or b"\0" in entry.data:
        return f"({len(entry.data)} bytes, {side})\n"
    return entry.data.decode(errors="replace")
