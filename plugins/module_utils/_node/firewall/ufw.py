"""Private to slipway.kube. Keeps our rules in ufw, after the host's own, and knows them by their comment."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path

from .rules import Rule, run

_PROGRAM, _COMMENT = "/usr/sbin/ufw", "slipway.kube"


def _has_setting(path: str, pattern: str) -> bool:
    return os.path.exists(path) and bool(re.search(pattern, Path(path).read_text("utf-8", "replace"), re.M))


def is_active() -> bool:
    return os.path.exists(_PROGRAM) and _has_setting("/etc/ufw/ufw.conf", r'^ENABLED="?yes')


def obstacle() -> str:
    if _has_setting("/etc/default/ufw", r'^DEFAULT_OUTPUT_POLICY="?(DROP|REJECT)'):
        return "ufw denies outgoing traffic, and only what comes in is opened. Run `ufw default allow outgoing`."
    return ""


def fingerprint() -> str:
    return "".join(path.read_text("utf-8", "replace") for path in sorted(Path("/etc/ufw").glob("user*.rules")))


def command(rule: Rule) -> str:
    """Exactly as `ufw show added` lists it."""
    ports = rule.ports.replace("-", ":")
    if not (rule.source or rule.destination):
        return f"allow {ports}/{rule.protocol}"
    parts = (
        "route allow" if rule.forwarded else "allow",
        rule.source and f"from {rule.source}",
        (rule.destination or ports) and f"to {rule.destination or 'any'}",
        ports and f"port {ports} proto {rule.protocol}",
    )
    return " ".join(filter(None, parts))


def changes(added: str, rules: Collection[Rule]) -> tuple[list[str], list[str]]:
    """What to add and to delete. ufw would overwrite a rule of the host's that differs only in its verdict."""
    present = dict(re.findall(r"(?m)^ufw (.*?)(?: comment '(.*)')?$", added))
    taken = {re.sub(r"\b(allow|deny|reject|limit)( log(-all)?)?\b", "allow", text, count=1) for text in present}
    wanted = set(map(command, rules))
    return sorted(wanted - taken), sorted(text for text in present.keys() - wanted if present[text] == _COMMENT)


def sync(rules: Collection[Rule]) -> None:
    lacking, stale = changes(run("ufw", "show", "added").stdout, rules)
    for text in lacking:
        run("ufw", *text.split(), "comment", _COMMENT)
    for text in stale:
        run("ufw", *text.replace("allow", "delete allow").split())


def clear() -> None:
    if os.path.exists(_PROGRAM) and any(
        _has_setting(f"/etc/ufw/{name}.rules", _COMMENT.encode().hex()) for name in ("user", "user6")
    ):
        sync(())
