"""Private to slipway.kube. The objects of slipway_addons, as the cluster has them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypedDict

from .._base.json_data import Json


class Applied(TypedDict):
    """An object that a run has applied. Only one that it `created` is ever pruned."""

    apiVersion: str
    kind: str
    namespace: str
    name: str
    created: bool
    # Of the object that it created, once that is known.
    uid: str
    pod_network: bool


@dataclass
class AddonState:
    """`present` and `changes` go by `key_of`. A run that is `unfinished` has not seen its add-ons become available."""

    applied: list[Applied] = field(default_factory=list)
    unfinished: bool = False
    # Any run, ever.
    has_finished: bool = False
    present: set[str] = field(default_factory=set)
    uids: dict[str, str] = field(default_factory=dict)
    owning_claims: set[str] = field(default_factory=set)
    changes: dict[str, list[str]] = field(default_factory=dict)
    # The kinds that have no namespace, with their groups.
    cluster_wide: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)


def group_kind(api_version: str, kind: str) -> str:
    return f"{kind}.{api_version.rpartition('/')[0]}"


def key_of(entry: Applied) -> str:
    """The same in every version of its API."""
    return f"{group_kind(entry['apiVersion'], entry['kind'])} {entry['namespace']}/{entry['name']}"


def title_of(entry: Applied) -> str:
    return f"{entry['kind']} {entry['namespace']}/{entry['name']}".replace(" /", " ")


def entry_for(document: Json, state: AddonState) -> Applied:
    version, kind, metadata = document["apiVersion"], document["kind"], document["metadata"]
    namespace = (
        ""
        if group_kind(version, kind) in ("Namespace.", *state.cluster_wide)
        else str(metadata.get("namespace") or "default")
    )
    installs_cni = kind == "DaemonSet" and "/cni/net.d" in str(document.get("spec"))
    return Applied(
        apiVersion=version,
        kind=kind,
        namespace=namespace,
        name=metadata["name"],
        created=False,
        uid="",
        pod_network=installs_cni or group_kind(version, kind) == "Installation.operator.tigera.io",
    )
