"""Private to slipway.kube. Reads the objects of Karpenter and Cluster API, and has Karpenter replace its nodes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime, timezone
from urllib.parse import quote

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.versions import parse_version
from ..._base.wording import listing
from ..._jobs.replace import deployment_checks, deployments, karpenter
from ..._kube.workloads import eviction
from ..._model.cluster import Cluster, Owners
from ..._model.node_objects import kubelet_version
from ..._model.owners import CLUSTER_API, KARPENTER, NODE_POOL_LABEL, controller_of
from ..._model.settings import Consent
from .. import manifests, nodes
from ..client.connection import Connection, ignoring
from ..lock import Lock
from ..repair.machines import machines_root
from ..rollout import settle
from ..workloads import read_local_volumes

_KARPENTER = "/apis/karpenter.sh/v1"


def read_owners(api: Connection, live: Cluster, management: Callable[[], Connection]) -> Owners:
    owned = {name: owner.kind for name, node in live.nodes.items() if (owner := controller_of(node))}
    found = _read_karpenter(api) if KARPENTER in owned.values() else Owners()
    marks = (live.nodes[name]["metadata"]["annotations"] for name, kind in owned.items() if kind == CLUSTER_API)
    for namespace in sorted({each.get(deployments.NAMESPACE_ANNOTATION, "default") for each in marks}):
        if root := machines_root(manager := management()):
            scope = f"{root}/namespaces/{quote(namespace, safe='')}"
            found.machines += manager.items(f"{scope}/machines")
            found.deployments += (own := manager.items(f"{scope}/machinedeployments"))
            names = sorted({quote(each["spec"]["clusterName"], safe="") for each in own})
            found.clusters += filter(None, (manager.find(f"{scope}/clusters/{name}") for name in names))
            found.templates += _templates(manager, namespace, own)
    return found


def _read_karpenter(api: Connection) -> Owners:
    if not api.find(_KARPENTER):
        return Owners()
    return Owners(_by_name(api.items(f"{_KARPENTER}/nodepools")), api.items(f"{_KARPENTER}/nodeclaims"))


def read_for_repair(api: Connection, live: Cluster, unhealthy: Sequence[str]) -> None:
    """What decides whether those nodes of Karpenter's may be deleted."""
    live.owners, live.pods = _read_karpenter(api), nodes.pods_on(api, unhealthy)
    live.local_volumes = read_local_volumes(api)


def delete_claim(api: Connection, claim: Json) -> None:
    metadata = claim["metadata"]
    api.request("DELETE", f"{_KARPENTER}/nodeclaims/{metadata['name']}", {"preconditions": {"uid": metadata["uid"]}})


def _templates(manager: Connection, namespace: str, users: Sequence[Json]) -> Iterator[Json]:
    """Those that may be read. The planner says if one that it needs is missing."""
    references = map(deployment_checks.template_reference, users)
    # v1beta1 names a version too, and v1beta2 only the group.
    kinds = {(each.get("apiGroup") or each["apiVersion"].partition("/")[0], each["kind"]) for each in references}
    for group, kind in sorted(kinds):
        with ignoring(403, 404):
            version = manager.get(f"/apis/{quote(group, safe='')}")["preferredVersion"]["groupVersion"]
            if path := manifests.object_path(manager, version, kind, namespace, ""):
                yield from manager.items(path.rstrip("/"))


def _by_name(items: Sequence[Json]) -> dict[str, Json]:
    return {item["metadata"]["name"]: item for item in items}


def delete_claims(lock: Lock, pool: str, uids: Collection[str], timeout: float, consent: Consent) -> None:
    """Each when the budgets have room for it. Then waits until Karpenter has ended them."""
    api, own = lock.api, {"labelSelector": f"{NODE_POOL_LABEL}={pool}"}
    names: set[str] = set()

    def faults() -> list[str]:
        claims, present = api.items(f"{_KARPENTER}/nodeclaims", **own), _by_name(api.items(nodes.NODES, **own))
        now, found = datetime.now(timezone.utc), []
        room = karpenter.room(api.get(f"{_KARPENTER}/nodepools/{pool}"), claims, present, now)
        for claim in (each for each in claims if each["metadata"]["uid"] in uids):
            names.add(name := karpenter.node_of(claim))
            if "deletionTimestamp" in claim["metadata"]:
                found.append(f"Karpenter is still ending {name}. Its events say why")
            elif room > 0 or (room == 0 and not karpenter.is_serving(claim, present)):
                room -= karpenter.is_serving(claim, present)
                _delete_unless_held(api, claim, present.get(name), consent, now)
                found.append(f"Karpenter is still ending {name}")
            else:
                found.append(f"NodePool {pool}'s budgets have no room for {name}")
        return found or [f"the Node {name} is still there" for name in sorted(names & present.keys())]

    settle.await_none(lock, timeout, faults)


def _delete_unless_held(api: Connection, claim: Json, node: Json | None, consent: Consent, now: datetime) -> None:
    name = karpenter.node_of(claim)
    pods = nodes.pods_on(api, [name])
    if held := karpenter.protection(claim, node, pods, now):
        raise SlipwayError(f"{name} stays: {held}")
    if running := [
        eviction.pod_name(pod) for pod in pods if eviction.is_alive(pod) and eviction.is_awaited(pod, consent)
    ]:
        raise SlipwayError(f"{name} stays until its pod {listing(running)} has finished. Run the job again then.")
    if lost := [message for pod in pods for _reason, message in eviction.losses(pod, consent)]:
        raise SlipwayError(" ".join(lost))
    settle.note_baseline(api, [name])
    delete_claim(api, claim)


def check_successors(api: Connection, pool: str, known: Collection[str], version: str) -> None:
    for node in api.items(nodes.NODES, labelSelector=f"{NODE_POOL_LABEL}={pool}"):
        if (name := node["metadata"]["name"]) not in known and karpenter.is_behind(node, parse_version(version)):
            raise SlipwayError(
                f"The new node {name} runs {kubelet_version(node)}, so replacing more would not help. Give the node "
                f"class of NodePool {pool} an image for {parse_version(version).series}."
            )
