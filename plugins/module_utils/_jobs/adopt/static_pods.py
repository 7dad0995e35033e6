"""Private to slipway.kube. Turns hand edits to static pods into settings with which kubeadm writes the same pods.

A flag or a host's folder that all hosts have goes into the ClusterConfiguration. The rest becomes kubeadm's patches.
"""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._base.documents import parse_documents
from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.wording import by_message, listing
from ..._model.adoption import DESCRIBED, HOSTS_OWN, SHARED, AsFound
from ..upgrade.kept import SECTIONS
from .values import common, leaves, may_be_secret

# By what a strategic merge matches the items of a list.
_MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes"), "name"),
    "volumeMounts": "mountPath",
    "ports": "containerPort",
}
# kubeadm mounts those of these folders that the host has at the time.
_CA_FOLDERS = re.compile(r"ca-certs|etc-pki.*|.*-ca-certificates")
# Given twice, these add up. Of any other flag, the last counts.
_LISTS = re.compile(
    r"authorization-mode|\w+-admission-plugins|etcd-servers|feature-gates|tls-cipher-suites|runtime-config|controllers"
    r"|kubelet-preferred-address-types|requestheader-.*(names|headers|prefix)|service-account-(issuer|key-file)|api-audiences"
)
# No secret fits in these.
_PUBLIC_FIELDS = re.compile(
    r"spec|containers|name|resources|requests|limits|cpu|memory|\w+Probe|\w+Seconds|\w+Threshold|priority\w*|imagePullPolicy"
)
Flags = Mapping[str, tuple[str, ...]]


class StaticPod(NamedTuple):
    """`launch` is what no setting changes: its image without the tag, and its program. `rest` has no flags."""

    launch: tuple[str, ...]
    flags: Flags
    rest: Json


def parse(name: str, text: str) -> StaticPod:
    try:
        pod = _plain(parse_documents(text, f"{name}.yaml")[0])
        own = next(each for each in pod["spec"]["containers"] if each["name"] == name)
        program, *words = map(str, [*own.pop("command"), *own.pop("args", ())])
        launch = [re.sub(r":[\w.-]+$", "", own.pop("image")), program]
    except (LookupError, StopIteration, TypeError, ValueError):
        raise SlipwayError(f"{name}.yaml is not a Pod with a container {name} that has a command.") from None
    flags: dict[str, tuple[str, ...]] = {}
    for word, previous, following in zip(words, ["=", *words], [*words[1:], "-"]):
        if word.startswith("-"):
            flag, has_value, value = word.lstrip("-").partition("=")
            value = value if has_value else "true" if following.startswith("-") else following
            flags[flag] = (*flags.get(flag, ()), value) if _LISTS.fullmatch(flag) else (value,)
        elif "=" in previous or not previous.startswith("-"):
            launch.append(word)
    for holder, key in ((pod["spec"], "volumes"), (own, "volumeMounts")):
        holder[key] = [each for each in holder.get(key, ()) if not _CA_FOLDERS.fullmatch(each["name"])]
    for probe in ("livenessProbe", "readinessProbe", "startupProbe"):
        # kubeadm takes it from a flag, and an edit of that flag leaves a value that works as well.
        own.get(probe, {}).get("httpGet", {}).pop("host", None)
    # A member that has joined has other values here than `kubeadm init` writes.
    return StaticPod(
        tuple(launch), {key: value for key, value in flags.items() if not key.startswith("initial-cluster")}, pod
    )


def _plain(value: Any, key: str = "") -> Any:
    """Without what means the same as saying nothing, and with the lists whose order means nothing sorted."""
    if isinstance(value, dict):
        fields = ((name, _plain(each, name)) for name, each in value.items() if name != "status")
        return {name: each for name, each in fields if name == "emptyDir" or not _says_nothing(name, each)}
    if isinstance(value, list):
        items, by = list(map(_plain, value)), _MERGE_KEYS.get(key)
        return sorted(items, key=lambda each: str(each[by])) if by and key != "initContainers" else items
    return str(value) if key in ("cpu", "memory") else value


def _says_nothing(name: str, value: object) -> bool:
    return value in (None, "", [], {}) or (name == "readOnly" and value is False)


def _patch(old: object, new: object, key: str = "") -> Any:
    """The strategic merge patch from one to the other."""
    if isinstance(old, dict) and isinstance(new, dict):
        changed = {name: _patch(old.get(name), value, name) for name, value in new.items() if old.get(name) != value}
        return {**dict.fromkeys(sorted(old.keys() - new.keys())), **changed}
    if isinstance(old, list) and isinstance(new, list) and (by := _MERGE_KEYS.get(key)):
        before, after = ({each[by]: each for each in items} for items in (old, new))
        edited = (name for name in after if before.get(name) != after[name])
        return [
            *({by: name, **_patch(before.get(name, {}), after[name])} for name in edited),
            *({by: name, "$patch": "delete"} for name in before if name not in after),
        ]
    return new


def differences(name: str, present: str, written: str) -> list[str]:
    """By name only, since a value may be a secret."""
    ours, theirs = parse(name, present), parse(name, written)
    flags = [
        f"--{flag}" for flag in sorted({*ours.flags, *theirs.flags}) if ours.flags.get(flag) != theirs.flags.get(flag)
    ]
    patch = _patch(theirs.rest, ours.rest)
    containers = patch.get("spec", {}).pop("containers", ())
    inner = (
        key if each["name"] == name else f"container {each['name']}"
        for each in containers
        for key in each
        if key != "name"
    )
    fields = [*dict.fromkeys(inner), *(".".join(path) for path, _value in leaves(patch))] or ["its fields"]
    return [*flags, *fields * (ours.rest != theirs.rest), *["its image or program"] * (ours.launch != theirs.launch)]


@dataclass
class Edits:
    """`patches` has, for each host, the files by name."""

    cluster: Json
    patches: dict[str, dict[str, str]]
    findings: list[tuple[str, str]] = field(default_factory=list)
    warnings: list[tuple[str, str]] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)


def express(cluster: Json, found: Mapping[str, AsFound], addresses: Mapping[str, str]) -> Edits:
    """`cluster` is the stored ClusterConfiguration, in v1beta4."""
    edits = Edits(copy.deepcopy(cluster), {host: {} for host in found})
    for name, path in SECTIONS.items():
        pairs = {}
        for host, each in found.items():
            try:
                if name in each.static_pods and name in each.rehearsed:
                    pairs[host] = _Pair(parse(name, each.static_pods[name]), parse(name, each.rehearsed[name]))
            except SlipwayError as error:
                edits.findings.append((host, str(error)))
        if edited := [host for host, pair in pairs.items() if pair.present != pair.written]:
            words = (
                (host, differences(name, found[host].static_pods[name], found[host].rehearsed[name])) for host in edited
            )
            edits.summary += by_message((host, f"{name} keeps its edits: {listing(own)}.") for host, own in words)
            section = edits.cluster
            for key in path.split("."):
                section = section.setdefault(key, {})
            edits.findings += _express_flags(name, section, pairs, addresses, edits)
            _express_rest(name, section, pairs, edits)
            own = (
                host
                for host in pairs
                if any(each.startswith(name) and HOSTS_OWN in each for each in edits.patches[host])
            )
            edits.warnings += [
                (host, f"{name} has edits of its own there, which a new host will lack.") for host in own
            ]
    return edits


class _Pair(NamedTuple):
    present: StaticPod
    written: StaticPod


def _express_flags(
    name: str, section: Json, pairs: Mapping[str, _Pair], addresses: Mapping[str, str], edits: Edits
) -> Iterator[tuple[str, str]]:
    shared, stored = common([pair.present.flags for pair in pairs.values()]), section.get("extraArgs") or []
    wanted: dict[str, tuple[str, ...]] = {}
    for host, (present, written) in pairs.items():
        if present.launch != written.launch:
            yield (
                host,
                f"{name}.yaml has another image or program than kubeadm-config asks for. Make them agree.",
            )
        for flag in sorted({*present.flags, *written.flags}):
            values = present.flags.get(flag, ())
            if values == written.flags.get(flag):
                continue
            # With one host, only its address in a value shows that the value is no other's.
            own = len(pairs) == 1 and re.search(rf"{re.escape(addresses[host])}(?!\w)", " ".join(values))
            same = flag in shared and not (own and flag != "service-account-issuer")
            if same and not any(may_be_secret(flag, each) for each in values):
                wanted[flag] = values
            elif values and not (_LISTS.fullmatch(flag) and flag in written.flags):
                additions = [
                    {"op": "add", "path": "/spec/containers/0/command/-", "value": f"--{flag}={each}"}
                    for each in values
                ]
                edits.patches[host][f"{name}{SHARED if same else HOSTS_OWN}-{flag}+json.json"] = json.dumps(additions)
            elif any(each["name"] == flag for each in stored) and not any(
                flag in each.present.flags for each in pairs.values()
            ):
                wanted[flag] = ()
            elif values:
                yield host, f"{name}'s --{flag} differs between the control-plane hosts. Make them agree."
            else:
                yield (
                    host,
                    f"{name}.yaml lacks --{flag}, which kubeadm would put back. Give it the value that you want.",
                )
    added = [{"name": flag, "value": value} for flag, values in sorted(wanted.items()) for value in values]
    section["extraArgs"] = [*(each for each in stored if each["name"] not in wanted), *added]


def _express_rest(name: str, section: Json, pairs: Mapping[str, _Pair], edits: Edits) -> None:
    volumes = common([_added_volumes(name, pair) for pair in pairs.values()]) if name != "etcd" else {}
    section.update({"extraVolumes": [*(section.get("extraVolumes") or ()), *volumes.values()]} if volumes else {})
    patches = {}
    for host, (present, written) in pairs.items():
        rest = copy.deepcopy(present.rest)
        for holder, key in ((rest["spec"], "volumes"), (_container(name, rest), "volumeMounts")):
            holder[key] = [each for each in holder[key] if each["name"] not in volumes]
        patches[host] = _patch(written.rest, rest)
    shared = _shared_part(name, list(patches.values()))
    # They sort after the patches of flags, which count on the component's container being the first.
    for host, patch in patches.items():
        parts = {DESCRIBED if _is_public(shared) else SHARED: shared, HOSTS_OWN: patch != shared and patch}
        for mark, part in (each for each in parts.items() if each[1]):
            edits.patches[host][f"{name}~z{mark}+strategic.json"] = json.dumps(part, indent=2, sort_keys=True) + "\n"


def _shared_part(name: str, values: Sequence[Any], key: str = "") -> Any:
    """What all these patches have. A variable, a volume or a sidecar counts only as a whole."""
    first = values[0]
    if all(each == first for each in values):
        return first
    if isinstance(first, dict) and all(isinstance(each, dict) for each in values):
        keys = [each for each in first if all(each in other for other in values)]
        parts = {each: _shared_part(name, [other[each] for other in values], each) for each in keys}
        return {each: part for each, part in parts.items() if part not in ({}, [])}
    if key in _MERGE_KEYS and all(isinstance(each, list) for each in values):
        alike = [item for item in first if all(item in other for other in values)]
        own = [item for each in values for item in each if key == "containers" and item["name"] == name]
        part = _shared_part(name, own) if len(own) == len(values) and own[0] not in alike else {}
        return [*alike, *[part] * (len(part) > 1)]
    return {}


def _is_public(patch: object) -> bool:
    if isinstance(patch, dict):
        return all(_PUBLIC_FIELDS.fullmatch(key) and _is_public(value) for key, value in patch.items())
    return all(map(_is_public, patch)) if isinstance(patch, list) else True


def _container(name: str, pod: Json) -> Json:
    return next(each for each in pod["spec"]["containers"] if each["name"] == name)


def _added_volumes(name: str, pair: _Pair) -> dict[str, Json]:
    """Those that kubeadm's extraVolumes can say."""
    known = {each["name"] for each in pair.written.rest["spec"]["volumes"]}
    mounts = _container(name, pair.present.rest)["volumeMounts"]
    found = {}
    for volume in pair.present.rest["spec"]["volumes"]:
        own = [each for each in mounts if each["name"] == volume["name"]]
        simple = len(own) == 1 and own[0].keys() <= {"name", "mountPath", "readOnly"}
        if simple and "hostPath" in volume and volume["name"] not in known:
            kind = {"pathType": volume["hostPath"]["type"]} if "type" in volume["hostPath"] else {}
            found[volume["name"]] = {**own[0], "hostPath": volume["hostPath"]["path"], **kind}
    return found
