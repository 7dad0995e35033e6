"""Private to slipway.kube. Compares, applies, awaits and prunes the objects of slipway_addons."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from .._base.errors import SlipwayError
from .._base.json_data import Json, field_at
from .._base.wording import listing
from .._model.addon_objects import AddonState, Applied, entry_for, group_kind, key_of, title_of
from .._model.node_objects import FIELD_MANAGER
from . import manifests, waits
from .client.connection import ApiError, Connection, ignoring
from .lock import Lock
from .rollout.settle import await_none, has_rolled_out

_RECORD = "slipway-addons"
_OTHER_OWNERS = {"meta.helm.sh/release-name", "argocd.argoproj.io/tracking-id"}
_THE_SERVERS = ("managedFields", "resourceVersion", "generation", "status", "deployment.kubernetes.io/revision")


def _path(api: Connection, entry: Applied) -> str | None:
    return manifests.object_path(api, entry["apiVersion"], entry["kind"], entry["namespace"], entry["name"])


def survey(api: Connection, documents: Sequence[Json]) -> AddonState:
    """The server says, in a dry run, what each would change."""
    record = manifests.recall(api, _RECORD)
    state = AddonState(
        json.loads(record.get("objects", "[]")), record.get("unfinished") == "true", "finished" in record
    )
    listed = {key_of(entry_for(document, state)) for document in documents}
    for applied in (each for each in state.applied if each["created"] and key_of(each) not in listed):
        if _owns_claims(api, applied):
            state.owning_claims.add(key_of(applied))
    for kind, applied in {group_kind(each["apiVersion"], each["kind"]): each for each in state.applied}.items():
        if (path := _path(api, applied)) and _is_cluster_wide(path):
            state.cluster_wide.add(kind)
    homeless, named = [], {(each["kind"], each["metadata"]["name"]) for each in documents}
    for document in documents:
        if not (path := _path(api, entry := entry_for(document, state))):
            # No definition can add a kind to a group without a dot, such as `apps`.
            if "." not in entry["apiVersion"]:
                state.problems.append(
                    f"slipway_addons: the cluster has no kind {entry['kind']} in {entry['apiVersion']}."
                )
            continue
        if _is_cluster_wide(path):
            state.cluster_wide.add(group_kind(entry["apiVersion"], entry["kind"]))
            entry = entry_for(document, state)
        if present := api.find(path):
            state.present.add(key_of(entry))
            state.uids[key_of(entry)] = present["metadata"]["uid"]
        try:
            future = api.apply(path, document, dry_run=True)
            state.changes[key_of(entry)] = list(_changes(present, future, "", entry["kind"])) if present else []
        except ApiError as error:
            # Its namespace, its definition's new fields or its webhook may come with this very run.
            if _is_final(error) and not _is_redefined(entry, documents):
                state.problems.append(f"slipway_addons: {_refusal(entry, error)}")
            elif error.status == 404 and ("Namespace", entry["namespace"]) not in named:
                homeless.append(f"slipway_addons: {title_of(entry)} is in a namespace that does not exist. Add that.")
            state.changes[key_of(entry)] = ["its fields"]
    # A new operator may make it.
    new = (each for each in documents if key_of(entry_for(each, state)) not in state.present)
    state.problems += [] if any(each["kind"] == "Deployment" for each in new) else homeless
    return state


def _is_cluster_wide(path: str) -> bool:
    return "/namespaces/" not in path.rsplit("/", 2)[0]


def _owns_claims(api: Connection, entry: Applied) -> bool:
    """Those would go with it."""
    claims = (
        api.items(f"/api/v1/namespaces/{quote(entry['namespace'])}/persistentvolumeclaims")
        if entry["namespace"]
        else ()
    )
    owners = (owner for claim in claims for owner in claim["metadata"].get("ownerReferences") or ())
    return any((owner["kind"], owner["name"]) == (entry["kind"], entry["name"]) for owner in owners)


def _is_redefined(entry: Applied, documents: Sequence[Json]) -> bool:
    return any(field_at(each, "spec.names.kind") == entry["kind"] for each in documents)


def _is_final(error: ApiError) -> bool:
    """A misspelt field gives 500."""
    return error.status in (400, 403, 422) or "failed to create typed patch" in str(error)


def _refusal(entry: Applied, error: ApiError) -> str:
    """The server quotes the values that it does not like, so only their fields are named."""
    causes = field_at(error.body, "details.causes") or ()
    faults = [f"{each['field']} ({each.get('reason')})" for each in causes if each.get("field")]
    faults += re.findall(r"(?<= )\.\S+: (?:field not declared|expected \w+|duplicate entries)", str(error))
    harmless = entry["kind"] != "Secret" and error.status not in (400, 422) and "typed patch" not in str(error)
    why = listing(dict.fromkeys(faults)) or (
        str(error) if harmless or "admission webhook" in str(error) else f"status {error.status}"
    )
    return f"{title_of(entry)} is refused: {why.rstrip('.')}."


def _changes(old: object, new: object, path: str, kind: str) -> Iterator[str]:
    """With the values only of numbers, switches and images. Any other text may be a secret."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(
            {*old, *new} - {*_THE_SERVERS} if path in ("", ".metadata", ".metadata.annotations") else {*old, *new}
        ):
            yield from _changes(old.get(key), new.get(key), f"{path}.{key}", kind)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new)):
            yield from _changes(*pair, f"{path}[{index}]", kind)
    elif old != new:
        shown = kind != "Secret" and (path.endswith("].image") or all(isinstance(each, int) for each in (old, new)))
        yield path[1:] + f" from {old} to {new}" * shown


def converge(
    lock: Lock, documents: Sequence[Json], kept: Sequence[Applied], pruned: Sequence[Applied], timeout: float
) -> None:
    """What is dropped goes last, and the record comes first, so that a killed run loses track of nothing."""
    known = manifests.recall(lock.api, _RECORD)
    # The plan for a new cluster could not see what kubeadm would make.
    for entry in (each for each in kept if each["created"] and not (known or each["pod_network"])):
        entry["created"] = not ((path := _path(lock.api, entry)) and lock.api.find(path))
    _remember(lock.api, [*kept, *pruned], unfinished=True)
    paths = [_apply(lock, document, timeout) for document in documents]
    for entry in (each for each in kept if each["created"] and not each["uid"]):
        entry["uid"] = field_at(lock.api.find(path) if (path := _path(lock.api, entry)) else None, "metadata.uid") or ""
    _remember(lock.api, [*kept, *pruned], unfinished=True)
    await_none(lock, timeout, lambda: filter(None, (_awaited(lock.api, path) for path in paths)))
    for entry in (each for each in pruned if _path(lock.api, each) not in paths):
        _prune(lock.api, entry)
    _remember(lock.api, kept, unfinished=False)


def _remember(api: Connection, entries: Sequence[Applied], unfinished: bool) -> None:
    ever = {"finished": "true"} if not unfinished or "finished" in manifests.recall(api, _RECORD) else {}
    manifests.remember(
        api, _RECORD, {"objects": json.dumps(list(entries)), "unfinished": json.dumps(unfinished), **ever}
    )


def _apply(lock: Lock, document: Json, timeout: float) -> str:
    """Again and again while its kind, its namespace or its webhook is still on its way."""
    entry = entry_for(document, AddonState())
    fault = f"the cluster has no kind {entry['kind']} in {entry['apiVersion']}."
    for _tick in lock.ticks(timeout, pause=1):
        try:
            if path := _path(lock.api, entry):
                lock.api.apply(path, document)
                return path
        except ApiError as error:
            if _is_final(error):
                raise SlipwayError(_refusal(entry, error)) from None
            fault = _refusal(entry, error)
        waits.note([fault])
    raise SlipwayError(f"After {timeout:g} s, {fault}")


def _awaited(api: Connection, path: str) -> str:
    """A node that is down must not fail every run that has a DaemonSet."""
    found = api.find(path) or {}
    fault = unavailable(found)
    return "" if fault and found["kind"] == "DaemonSet" and has_rolled_out(api, found) else fault


def unavailable(found: Json) -> str:
    kind, status = found.get("kind"), found.get("status") or {}
    if found.get("apiVersion") != "apps/v1" or kind not in ("Deployment", "StatefulSet", "DaemonSet"):
        return ""
    spec, metadata = found["spec"], found["metadata"]
    fields = (
        ("updatedNumberScheduled", "numberAvailable")
        if kind == "DaemonSet"
        else ("updatedReplicas", "availableReplicas")
    )
    wanted = status.get("desiredNumberScheduled", 0) if kind == "DaemonSet" else spec["replicas"]
    by_hand = field_at(spec, "updateStrategy.type") == "OnDelete" or field_at(
        spec, "updateStrategy.rollingUpdate.partition"
    )
    # An old pod that is left may be the one that counts as available.
    count = min(status.get(name, 0) for name in fields[bool(by_hand) :])
    if status.get("observedGeneration") == metadata["generation"] and count >= max(wanted, status.get("replicas", 0)):
        return ""
    return f"{kind} {metadata['namespace']}/{metadata['name']} has not rolled out to {wanted} available pods"


def _prune(api: Connection, entry: Applied) -> None:
    """Not one that somebody else has made anew, or that Helm or Argo CD has taken on."""
    found = api.find(path) if (path := _path(api, entry)) else None
    metadata = found["metadata"] if found else {}
    # A run that was killed has recorded no uid.
    applied = any(each.get("manager") == FIELD_MANAGER for each in metadata.get("managedFields") or ())
    ours = entry["uid"] == metadata.get("uid") if entry["uid"] else applied
    taken_on = not _OTHER_OWNERS.isdisjoint(metadata.get("annotations") or ())
    if found and ours and not taken_on:
        with ignoring(404, 409):
            options = {"preconditions": {"uid": found["metadata"]["uid"]}, "propagationPolicy": "Background"}
            api.request("DELETE", path or "", options)
