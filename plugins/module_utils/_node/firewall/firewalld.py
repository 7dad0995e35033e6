"""Private to slipway.kube. Keeps our rules in two policies of firewalld, so that the host's zones stay as they are."""

from __future__ import annotations

import contextlib
import glob
import os
import re
from collections.abc import Collection

from .rules import Rule, run

_INPUT, _FORWARD = "slipway-input", "slipway-forward"
_EGRESS = {_INPUT: "HOST", _FORWARD: "ANY"}
# After the zones' own rules, so that whatever they reject by name stays rejected.
_PRIORITY = 100
_OPENINGS = ("sources", "services", "ports", "protocols", "source-ports")


def is_active() -> bool:
    installed = os.path.exists("/usr/bin/firewall-cmd")
    return installed and not run("systemctl", "is-active", "--quiet", "firewalld.service", check=False).returncode


def rich_rule(rule: Rule) -> str:
    """Exactly as firewalld lists it."""
    address = rule.source or rule.destination
    parts = (
        address and f'family="ipv{6 if ":" in address else 4}"',
        rule.source and f'source address="{rule.source}"',
        rule.destination and f'destination address="{rule.destination}"',
        rule.ports and f'port port="{rule.ports}" protocol="{rule.protocol}"',
    )
    return " ".join(["rule", *filter(None, parts), "accept"])


def openings(zones: str) -> set[str]:
    """In what `--list-all-zones` prints."""
    found, zone = set(), ""
    for line in zones.splitlines():
        name, _colon, values = line.strip().partition(":")
        if line[:1].strip():
            zone = line.split()[0]
        elif name in _OPENINGS:
            found |= {f"{value} in zone {zone}" for value in values.split()}
        elif re.match(r"\s*rule .* accept\b", line):
            found.add(f"`{line.strip()}` in zone {zone}")
    return found


def obstacle() -> str:
    """What a reload or a reboot would close. It may be the very port that SSH uses."""
    now, kept = (openings(run("firewall-cmd", *mode, "--list-all-zones").stdout) for mode in ((), ("--permanent",)))
    if lost := sorted(now - kept):
        return (
            f"firewalld allows {', '.join(lost[:5])} only until its next reload or the next boot. "
            "Run `firewall-cmd --runtime-to-permanent` to keep that, or `firewall-cmd --reload` to drop it."
        )
    return ""


def _loaded() -> list[str]:
    return run("firewall-cmd", "--get-policies").stdout.split()


def _create_policies() -> None:
    """firewalld takes up a new policy only at a reload."""
    if fault := obstacle():
        raise OSError(fault)
    for policy, egress in _EGRESS.items():
        run("firewall-cmd", "--permanent", f"--new-policy={policy}", check=False)
        for setting in (f"--set-priority={_PRIORITY}", "--add-ingress-zone=ANY", f"--add-egress-zone={egress}"):
            run("firewall-cmd", "--permanent", f"--policy={policy}", setting)
    run("firewall-cmd", "--reload")


def _set_rules(policy: str, wanted: set[str], *mode: str) -> None:
    command = ["firewall-cmd", *mode, f"--policy={policy}"]
    present = set(filter(None, run(*command, "--list-rich-rules").stdout.splitlines()))
    for verb, texts in (("add", wanted - present), ("remove", present - wanted)):
        if texts:
            run(*command, *(f"--{verb}-rich-rule={text}" for text in sorted(texts)))


def sync(rules: Collection[Rule]) -> None:
    if _EGRESS.keys() - _loaded():
        _create_policies()
    for policy in _EGRESS:
        wanted = {rich_rule(rule) for rule in rules if rule.forwarded == (policy == _FORWARD)}
        # First, so that a reload in between loses nothing.
        _set_rules(policy, wanted, "--permanent")
        _set_rules(policy, wanted)


def clear() -> None:
    """Without a reload, the empty policies stay listed until the next one."""
    for policy in _EGRESS.keys() & _loaded() if is_active() else ():
        _set_rules(policy, set())
        run("firewall-cmd", "--permanent", f"--delete-policy={policy}", check=False)
    for path in (path for policy in _EGRESS for path in glob.glob(f"/etc/firewalld/policies/{policy}.xml*")):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
