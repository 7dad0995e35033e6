"""Private to slipway.kube. Kubelet skew as the conditions that OpenShift's kube-apiserver operator reports."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

# The operator's reasons, less the leading "Kubelet".
BEHIND = "MinorVersionUnsupported"
AHEAD = "MinorVersionAhead"
UNKNOWN = "VersionUnknown"
LAST_CHANCE = "MinorVersionUnsupportedNextUpgrade"
LAGGING = "MinorVersionSupportedNextUpgrade"
SYNCED = "MinorVersionsSynced"

_TYPE = "KubeletMinorVersionUpgradeable"

# The first state that any node is in sets the condition, even where Unknown then hides a False.
_RANKING = (
    (BEHIND, "False", "is too far behind the target API server version ({target})"),
    (AHEAD, "Unknown", "is ahead of the target API server version ({target})"),
    (UNKNOWN, "Unknown", "cannot be determined"),
    (LAST_CHANCE, "False", "will not be supported after the next minor upgrade"),
    (LAGGING, "True", "is behind the API server's, and will still be supported after the next minor upgrade"),
)


def kubelet_conditions(nodes_by_state: Mapping[str, Mapping[str, str]], target: str) -> dict[str, Any]:
    """The operator's condition, and the ClusterOperator's if no other condition adds to it."""
    state, status, message = SYNCED, "True", "The kubelets and the API servers run the same minor version."
    for ranked, ranked_status, finding in _RANKING:
        if ranked in nodes_by_state:
            state, status = ranked, ranked_status
            message = f"The kubelet version {_on_nodes(nodes_by_state[state])} {finding.format(target=target)}."
            break
    reason = f"Kubelet{state}"
    rolled_up = "AsExpected" if status == "True" else f"{_TYPE.removesuffix('Upgradeable')}_{reason}"
    return {
        "condition": {"type": _TYPE, "status": status, "reason": reason, "message": message},
        "cluster_operator_reason": rolled_up,
        "cluster_operator_condition": {
            "type": "Upgradeable",
            "status": status,
            "reason": rolled_up,
            "message": f"{_TYPE}: {message}",
        },
    }


def _on_nodes(versions: Mapping[str, str]) -> str:
    names = sorted(versions)
    if len(names) == 1:
        return f"({str(versions[names[0]]).removeprefix('v') or 'empty'}) on node {names[0]}"
    if len(names) == 2:
        return f"on nodes {names[0]} and {names[1]}"
    if len(names) == 3:
        return f"on nodes {names[0]}, {names[1]}, and {names[2]}"
    return f"on {len(names)} nodes"
