"""Private to slipway.kube. How much a change of its configuration disturbs a node."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .errors import SlipwayError, suggestion

LEVELS = ("none", "restart", "drain", "reboot")
# The user's rules come later, and so replace these.
_DEFAULTS = (
    {"path": "/etc/kubernetes/manifests", "action": "restart"},
    {"path": "/etc/containerd/config.toml", "action": "drain"},
    {"path": "/var/lib/kubelet/config.yaml", "action": "drain"},
)
Rules = Sequence[Mapping[str, str]]


def validate_rule(rule: Mapping[str, Any], source: str) -> None:
    if set(rule) not in ({"path", "action"}, {"unit", "action"}) or not all(isinstance(v, str) for v in rule.values()):
        raise SlipwayError(f"{source}: a rule has an action, and either a path or a unit, all as text.")
    if rule["action"].lower() not in LEVELS:
        raise SlipwayError(f"{source}: action must be one of {', '.join(LEVELS)}.{suggestion(rule['action'], LEVELS)}")
    if "path" in rule and (not rule["path"].startswith("/") or {"*", "?"} & set(rule["path"])):
        raise SlipwayError(f"{source}: path must be an absolute file or folder, without wildcards.")
    if "unit" in rule and ("." not in rule["unit"] or {"*", "?", "/"} & set(rule["unit"])):
        raise SlipwayError(f"{source}: unit must be a unit's whole name, such as example.service.")


def worst(levels: Iterable[str]) -> str:
    return max(levels, key=LEVELS.index, default="none")


def exceeds(level: str, allowed: str) -> bool:
    return LEVELS.index(level) > LEVELS.index(allowed)


def level_of(files: Iterable[str], units: Iterable[str], rules: Rules, defaults: Rules = _DEFAULTS) -> str:
    """A file takes the rule with the longest path that holds it. `units` are those that restart or stop."""
    by_path = {rule["path"].rstrip("/"): rule["action"].lower() for rule in (*defaults, *rules) if "path" in rule}
    by_unit = {rule["unit"]: rule["action"].lower() for rule in rules if "unit" in rule}

    def of_file(path: str) -> str:
        holders = [holder for holder in by_path if f"{path}/".startswith(f"{holder}/")]
        return by_path[max(holders, key=len)] if holders else "none"

    return worst([*map(of_file, files), *(by_unit.get(unit, "restart") for unit in units)])


def owes_reboot(since_boot: Mapping[str, Sequence[str]], rules: Rules) -> bool:
    return level_of(since_boot.get("files", ()), since_boot.get("units", ()), rules) == "reboot"
