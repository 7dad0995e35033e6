"""Private to slipway.kube. Decides which objects of slipway_addons are applied, and which are pruned."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from .._base.json_data import Json, section
from .._base.wording import listing
from .._model.addon_objects import AddonState, Applied, entry_for, group_kind, key_of, title_of
from .._model.plan import Plan
from .._model.refusals import coded
from .._model.situation import Situation
from .._model.steps.api import ApplyNetwork, ConvergeAddons

_ORDER = (
    ("Namespace", "CustomResourceDefinition"),
    ("ServiceAccount", "ClusterRole", "Role", "PriorityClass", "StorageClass", "RuntimeClass", "LimitRange"),
    (
        "ClusterRoleBinding",
        "RoleBinding",
        "Secret",
        "ConfigMap",
        "PersistentVolume",
        "PersistentVolumeClaim",
        "Service",
    ),
    ("Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod"),
    ("APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"),
)
# Others' objects or data go with each of these.
_PRECIOUS = ("Namespace", "CustomResourceDefinition", "PersistentVolumeClaim", "PersistentVolume")


def _rank(kind: str) -> int:
    return next((index for index, kinds in enumerate(_ORDER) if kind in kinds), len(_ORDER))


def converge(situation: Situation, plan: Plan, prunes: bool = True) -> list[ConvergeAddons]:
    """Adds its words to the plan. An unset variable changes nothing."""
    settings, state = situation.settings, situation.live.addon_state if situation.live else AddonState()
    if settings.manifests is None:
        return []
    documents = sorted(settings.manifests, key=lambda document: _rank(document["kind"]))
    state.cluster_wide |= _cluster_wide(documents, state)
    entries = [entry_for(document, state) for document in documents]
    # The plan for a new cluster could not know which kinds have no namespace.
    for entry in state.applied:
        if group_kind(entry["apiVersion"], entry["kind"]) in state.cluster_wide:
            entry["namespace"] = ""
    earlier = _by_key(state.applied)
    network = {key_of(entry_for(document, state)) for document in settings.cni_manifests}
    for entry in entries:
        before, uid = earlier.get(key_of(entry), entry), state.uids.get(key_of(entry), "")
        entry["created"] = key_of(entry) not in state.present or (before["created"] and before["uid"] in ("", uid))
        # `bootstrap` makes these early, since the nodes need them.
        if key_of(entry) in network:
            entry["created"] = entry["pod_network"] = True
        entry["uid"] = uid if entry["created"] else ""
    plan.problems += coded("InvalidAddons", [*state.problems, *_twice(entries), *_hooks(documents, entries)])
    gone = [earlier[key] for key in sorted(earlier.keys() - {*map(key_of, entries)})]
    judged = [entry for entry in gone if prunes and (settings.addons is not None or entry["pod_network"])]
    pruned, held = _judge_dropped(judged, entries, documents, state, settings.prune, plan)
    held += [entry for entry in gone if entry not in judged]
    lines = [*_describe(entries, state), *[f"Prune {listing(map(title_of, pruned), 20)}."] * bool(pruned)]
    kept = [*entries, *held]
    if not (lines or state.unfinished or _by_key(kept) != earlier):
        return []
    plan.summary += lines
    return [ConvergeAddons("Apply the manifests, and wait for them", documents, kept, pruned, settings.node_timeout)]


def first_time(situation: Situation, plan: Plan) -> None:
    """For `bootstrap`. A change to a running cluster's heeds the waves and windows, which is for `configure`."""
    live, settings = situation.live, situation.settings
    if live and settings.addons is None:
        # Only a pod network that this run applies anyway is waited for.
        if any(isinstance(step, ApplyNetwork) for step in plan.steps):
            plan.steps += converge(situation, plan, prunes=False)
    elif not live or not (situation.limited or situation.follows or live.addon_state.has_finished):
        plan.steps += converge(situation, plan, prunes=False)
    elif converge(situation, Plan()):
        plan.warnings.append(
            "The cluster differs from slipway_addons or slipway_cni_manifests. Run slipway.kube.configure."
        )


def _by_key(entries: Sequence[Applied]) -> Mapping[str, Applied]:
    return {key_of(entry): entry for entry in entries}


def _cluster_wide(documents: Sequence[Json], state: AddonState) -> set[str]:
    """Of the kinds that the cluster could not be asked about."""
    definitions = (each.get("spec") or {} for each in documents if each["kind"] == "CustomResourceDefinition")
    defined = (
        f"{each.get('names', {}).get('kind')}.{each.get('group')}"
        for each in definitions
        if each.get("scope") == "Cluster"
    )
    return {
        *defined,
        *(group_kind(each["apiVersion"], each["kind"]) for each in state.applied if not each["namespace"]),
    }


def _twice(entries: Sequence[Applied]) -> Iterator[str]:
    counts = Counter(map(key_of, entries))
    for key, entry in _by_key(entries).items():
        if counts[key] > 1:
            yield f"slipway_addons has {title_of(entry)} {counts[key]} times. Keep one."


def _hooks(documents: Sequence[Json], entries: Sequence[Applied]) -> Iterator[str]:
    for document, entry in zip(documents, entries):
        hook = str(section(document["metadata"].get("annotations")).get("helm.sh/hook"))
        if any(word in hook for word in ("delete", "rollback", "test")):
            yield f"slipway_addons: {title_of(entry)} is Helm's hook for {hook}, and would run now. Use --no-hooks."


def _describe(entries: Sequence[Applied], state: AddonState) -> Iterator[str]:
    if new := [title_of(entry) for entry in entries if key_of(entry) not in state.present]:
        yield f"Create {listing(new, 20)}."
    for entry in entries:
        if key_of(entry) in state.present and (changes := state.changes[key_of(entry)]):
            yield f"Change {title_of(entry)}: {listing(changes)}."


def _consent_for(entry: Applied) -> str:
    return "/".join(filter(None, (entry["kind"], entry["namespace"], entry["name"])))


def _is_within(entry: Applied, other: Applied) -> bool:
    """It would go with that Namespace, or perhaps with that definition."""
    if other["kind"] == "CustomResourceDefinition":
        return other["name"].partition(".")[2] == entry["apiVersion"].rpartition("/")[0]
    return other["kind"] == "Namespace" and other["name"] == entry["namespace"]


def _judge_dropped(
    dropped: Sequence[Applied],
    listed: Sequence[Applied],
    documents: Sequence[Json],
    state: AddonState,
    consent: Sequence[str],
    plan: Plan,
) -> tuple[list[Applied], list[Applied]]:
    """Those to prune, and those that wait for consent."""
    if found := [title_of(entry) for entry in dropped if not entry["created"]]:
        plan.warnings.append(f"{listing(found)} was there before slipway_addons had it, so it stays.")
    ours = sorted((entry for entry in dropped if entry["created"]), key=lambda entry: -_rank(entry["kind"]))
    # Nothing says which of the others a pod network needs.
    of_network = any(entry["pod_network"] and _consent_for(entry) not in consent for entry in dropped)
    networks = str([document for document, entry in zip(documents, listed) if entry["pod_network"]])
    guarded = [
        entry
        for entry in ours
        if entry["kind"] in _PRECIOUS
        or key_of(entry) in state.owning_claims
        or of_network
        or repr(entry["name"]) in networks
        if _consent_for(entry) not in consent
    ]
    if guarded:
        names = listing(map(_consent_for, guarded), 20)
        plan.warnings.append(f"The inventory has dropped {names}, which stays until slipway_prune names it.")
    # A database's operator would take its data along.
    custom = (each for each in ours if _rank(each["kind"]) == len(_ORDER) and _consent_for(each) not in consent)
    held = [
        *guarded,
        *(each for each in custom if each not in guarded and any(_is_within(each, other) for other in guarded)),
    ]
    pruned = [entry for entry in ours if entry not in held]
    for entry in (each for each in pruned if each["kind"] == "Namespace"):
        if inside := [title_of(each) for each in listed if _is_within(each, entry)]:
            plan.refuse(
                "InvalidAddons", f"{title_of(entry)} cannot be pruned while slipway_addons has {listing(inside)}."
            )
    return pruned, held
