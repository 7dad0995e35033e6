"""Private to slipway.kube. How much a change of its configuration disturbs a node."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._base.errors import SlipwayError, suggestion
from .._base.validation import problems, refuse
from .._model.levels import LEVELS, worst
from .._model.places import CONTAINERD_CONFIG, CONTAINERD_DROP_INS, KUBELET_CONFIG, KUBELET_FLAGS, ROUTE_AGENT
from .._osc import schema
from . import firewall, host_setup, node_tools, selinux, swap
from .agent_protocol import PROGRAM

_OURS = (
    *host_setup.PATHS,
    *swap.PATHS,
    *selinux.PATHS,
    *firewall.PATHS,
    *node_tools.PATHS,
    ROUTE_AGENT,
    PROGRAM,
    schema.AGENT_CONFIG,
)
# The user's rules come later, and so replace these.
_DEFAULTS = (
    {"path": "/etc/kubernetes/manifests", "action": "restart"},
    {"path": CONTAINERD_CONFIG, "action": "drain"},
    {"path": CONTAINERD_DROP_INS, "action": "drain"},
    {"path": KUBELET_CONFIG, "action": "drain"},
    {"path": KUBELET_FLAGS, "action": "drain"},
    # Or a rule for /etc/sysctl.d, say, would let a release of ours reboot every node.
    *({"path": path, "action": "none"} for path in _OURS),
)
Rules = Sequence[Mapping[str, str]]


def validate_rule(rule: Mapping[str, Any], source: str) -> None:
    refuse(f"{source}: {problem}" for problem in problems(dict(rule), {"path": str, "unit": str, "action*": str}))
    if len(rule) != 2 or None in rule.values():
        raise SlipwayError(f"{source}: a rule has an action, and either a path or a unit.")
    if rule["action"].lower() not in LEVELS:
        raise SlipwayError(f"{source}: action must be one of {', '.join(LEVELS)}.{suggestion(rule['action'], LEVELS)}")
    path, unit = rule.get("path", "/").rstrip("/"), rule.get("unit")
    if (path and schema.absolute_path(path)) or {"*", "?"} & set(path) or rule.get("path") == "":
        raise SlipwayError(f"{source}: path must be an absolute file or folder, without wildcards, '..' or '//'.")
    if unit is not None and schema.unit_name(unit):
        raise SlipwayError(f"{source}: unit must be a unit's whole name, such as example.service.")


def level_of(files: Iterable[str], units: Iterable[str], rules: Rules, defaults: Rules = _DEFAULTS) -> str:
    """A file takes the rule with the longest path that holds it. `units` are those that restart or stop."""
    by_path = {rule["path"].rstrip("/"): rule["action"].lower() for rule in (*defaults, *rules) if "path" in rule}
    by_unit = {rule["unit"]: rule["action"].lower() for rule in rules if "unit" in rule}

    def of_file(path: str) -> str:
        holders = [holder for holder in by_path if f"{path}/".startswith(f"{holder}/")]
        return by_path[max(holders, key=len)] if holders else "none"

    def of_unit(name: str) -> str:
        template = re.sub(r"@.*\.", "@.", name)
        return by_unit.get(name) or by_unit.get(template, "restart")

    return worst([*map(of_file, files), *map(of_unit, units)])


def owes_reboot(since_boot: Mapping[str, Sequence[str]], rules: Rules) -> bool:
    return level_of(since_boot.get("files", ()), since_boot.get("units", ()), rules) == "reboot"
