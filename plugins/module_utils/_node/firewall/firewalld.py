"""Private to slipway.kube. Keeps our rules in two policies of firewalld."""

from __future__ import annotations

import glob
import itertools
import os
import re
from collections.abc import Collection

from .rules import Rule, run

_PROGRAM, _FOLDER = "/usr/bin/firewall-cmd", "/etc/firewalld/policies"
_INPUT, _FORWARD = "slipway-input", "slipway-forward"
_EGRESS = {_INPUT: "HOST", _FORWARD: "ANY"}
# After the zones' own rules, so that whatever they reject by name stays rejected.
_PRIORITY = 100
_OPENINGS = ("sources", "services", "ports", "protocols", "source-ports")


def is_active() -> bool:
    installed = os.path.exists(_PROGRAM)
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


def fingerprint() -> str:
    return run("firewall-cmd", "--list-all-policies").stdout


def _policies(*mode: str) -> set[str]:
    return _EGRESS.keys() & run("firewall-cmd", *mode, "--get-policies").stdout.split()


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


def _bind(subnets: Collection[str]) -> None:
    """firewalld applies no policy to what it forwards between two interfaces that are in no zone."""
    for subnet, mode in itertools.product(subnets, (["--permanent"], [])):
        if run("firewall-cmd", *mode, f"--get-zone-of-source={subnet}", check=False).returncode:
            run("firewall-cmd", *mode, f"--add-source={subnet}")


def sync(rules: Collection[Rule]) -> None:
    if _policies() & _policies("--permanent") != _EGRESS.keys():
        _create_policies()
    for policy in _EGRESS:
        wanted = {rich_rule(rule) for rule in rules if rule.forwarded == (policy == _FORWARD)}
        # First, so that a reload in between loses nothing.
        _set_rules(policy, wanted, "--permanent")
        _set_rules(policy, wanted)
    _bind({rule.source for rule in rules if rule.forwarded and rule.source})


def clear() -> None:
    """Without a reload, the empty policies stay listed until the next one."""
    if not any(os.path.exists(f"{_FOLDER}/{policy}.xml") for policy in _EGRESS) or not os.path.exists(_PROGRAM):
        return
    command = ["firewall-cmd", "--permanent"] if (is_on := is_active()) else ["firewall-offline-cmd"]
    forwarded = run(*command, f"--policy={_FORWARD}", "--list-rich-rules", check=False).stdout
    for subnet in re.findall(r'source address="([^"]+)"', forwarded):
        for words in (command, *[["firewall-cmd"]] * is_on):
            run(*words, f"--remove-source={subnet}", check=False)
    for policy in _policies() if is_on else ():
        _set_rules(policy, set())
    for policy in _EGRESS:
        run(*command, f"--delete-policy={policy}", check=False)
        for path in glob.glob(f"{_FOLDER}/{policy}.xml*"):
            os.unlink(path)
