"""Private to slipway.kube. What the definition of OpenshiftEC2NodeClass accepts. A test holds these against it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence, Sized

from .._base.errors import SlipwayError
from .._base.json_data import Json
from .._base.validation import Refined, matching, problems, texts, whole
from .._kube.workloads.requests import amounts

_DISK_SIGNALS = ("nodefs.available", "nodefs.inodesFree", "imagefs.available", "imagefs.inodesFree")
_SIGNALS = ("memory.available", "pid.available", *_DISK_SIGNALS)
_RESOURCES = ("cpu", "memory", "ephemeral-storage", "pid")
_OWNED_TAGS = (
    "eks:eks-cluster-name",
    "karpenter.sh/nodepool",
    "karpenter.sh/nodeclaim",
    "karpenter.k8s.aws/ec2nodeclass",
)
_NUMBER = r"(0|[1-9][0-9]*)"
_PRERELEASE = rf"({_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_BUILD = r"\+[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*"
_VERSION = rf"(?=.{{5,64}}$)({_NUMBER}\.){{2}}{_NUMBER}(-{_PRERELEASE}(\.{_PRERELEASE})*)?({_BUILD})?"
_LONG = whole(-(2**63), 2**63 - 1)


def _size(most: int = 2**31) -> Callable[[Sized], str]:
    def fault(value: Sized) -> str:
        count = sum(each is not None for each in value.values()) if isinstance(value, Mapping) else len(value)
        return "must not be empty." if not count else f"is longer than {most}." * (count > most)

    return fault


def _text(most: int) -> Refined:
    return Refined(str, _size(most))


def _some(fields: Mapping[str, object], *checks: Callable[[Json], str]) -> Refined:
    return Refined(dict(fields), _size(), *checks)


def _id(prefix: str) -> Refined:
    return Refined(_text(256), matching(rf"{prefix}-[0-9a-z]+", f"an id such as {prefix}-0a1b"))


def _terms(fields: Mapping[str, object], *alone: str) -> Refined:
    """The definition refuses a field that must stand alone only if every term has it beside another."""

    def mixed(terms: Sequence[Json]) -> str:
        given = [[name for name, value in term.items() if value is not None] for term in terms]
        found = (name for name in alone if given and all(name in each and len(each) > 1 for each in given))
        return " ".join(f"{name} must be alone in its term." for name in found)

    tags = Refined(texts, _size(20), lambda own: "has an empty key or value." * (not all([*own, *own.values()])))
    return Refined([_some({**fields, "tags": tags})], _size(30), mixed)


def _own_tags(tags: Mapping[str, str]) -> str:
    taken = (key for key in map(str, tags) if not key or key in _OWNED_TAGS or key.startswith("kubernetes.io/cluster"))
    return " ".join(f"the key {key!r} is not allowed." for key in taken)


def _has_size(volume: Json) -> str:
    return "" if volume.get("snapshotID") or volume.get("volumeSizeGiB") else "needs volumeSizeGiB or snapshotID."


def _one_root(devices: Sequence[Json]) -> str:
    return "has more than one RootVolume." * (sum(each.get("rootVolume") == "RootVolume" for each in devices) > 1)


_RESERVED = _some(dict.fromkeys(_RESOURCES, matching(r"(?s)[^-].*", 'an amount in quotes, such as "1" or "500Mi"')))
_THRESHOLDS = _some(dict.fromkeys(_SIGNALS, _text(64)))
_KUBELET = {
    "cpuCFSQuota": bool,
    "evictionHard": _THRESHOLDS,
    "evictionSoft": _THRESHOLDS,
    "evictionSoftGracePeriod": _some(dict.fromkeys(_SIGNALS, str)),
    "evictionMaxPodGracePeriod": whole(-(2**31), 2**31 - 1),
    "imageGCHighThresholdPercent": whole(0, 100),
    "imageGCLowThresholdPercent": whole(0, 100),
    "kubeReserved": _RESERVED,
    "systemReserved": _RESERVED,
    "maxPods": whole(1, 2500),
    "podsPerCore": whole(1, 2500),
}


def _kubelet(given: Json) -> str:
    """Any other of the kubelet's settings is passed on unchecked."""
    own = {name: value for name, value in given.items() if name in _KUBELET and value is not None}
    if faults := list(problems(own, _KUBELET)):
        return " ".join(faults)
    if own.get("imageGCHighThresholdPercent", 101) <= own.get("imageGCLowThresholdPercent", -1):
        faults.append("imageGCHighThresholdPercent must be above imageGCLowThresholdPercent.")
    if own.get("podsPerCore", 0) > own.get("maxPods", 2500):
        faults.append("podsPerCore must not be above maxPods.")
    hard, soft = own.get("evictionHard", {}), own.get("evictionSoft", {})
    if soft.keys() != own.get("evictionSoftGracePeriod", {}).keys():
        faults.append("evictionSoft and evictionSoftGracePeriod must name the same signals.")
    late = (name for name in hard if name in soft and _is_less(str(soft[name]), str(hard[name])))
    return " ".join([*faults, *(f"evictionSoft's {name} must be at least evictionHard's." for name in late)])


def _is_less(soft: str, hard: str) -> bool:
    """A percentage and a quantity cannot be compared."""
    if soft.endswith("%") and hard.endswith("%"):
        soft, hard = soft[:-1], hard[:-1]
    with contextlib.suppress(SlipwayError):
        found = amounts({"soft": soft, "hard": hard})
        return found["soft"] < found["hard"]
    return False


_VOLUME = {
    "deleteOnTermination": ("Delete", "Retain"),
    "encrypted": ("Encrypted", "Unencrypted"),
    "iops": _LONG,
    "throughput": _LONG,
    "kmsKeyID": _text(2048),
    "snapshotID": _text(256),
    "volumeSizeGiB": whole(1, 65536),
    "volumeType": ("GP2", "GP3", "IO1", "IO2", "SC1", "ST1", "Standard"),
}
_DEVICE = {"deviceName": _text(256), "ebs": _some(_VOLUME, _has_size), "rootVolume": ("RootVolume", "NotRootVolume")}
_RESERVATION = {
    "id": _id("cr"),
    "ownerID": matching(r"[0-9]{12}", "an account's 12 digits, in quotes"),
    "instanceMatchCriteria": ("Open", "Targeted"),
}
_METADATA_OPTIONS = {
    "access": ("HTTPEndpoint", "None"),
    "httpIPProtocol": ("IPv4", "IPv6"),
    "httpPutResponseHopLimit": whole(1, 64),
    "httpTokens": ("Required", "Optional"),
}
SPEC = _some(
    {
        "subnetSelectorTerms": _terms({"id": _id("subnet")}, "id"),
        "securityGroupSelectorTerms": _terms({"id": _id("sg"), "name": _text(256)}, "id", "name"),
        "capacityReservationSelectorTerms": _terms(_RESERVATION, "id"),
        "ipAddressAssociation": ("Public", "SubnetDefault"),
        "tags": Refined(texts, _size(), _own_tags),
        "blockDeviceMappings": Refined([_some(_DEVICE)], _size(50), _one_root),
        "instanceStorePolicy": ("RAID0",),
        "monitoring": ("Basic", "Detailed"),
        "metadataOptions": _some(_METADATA_OPTIONS),
        "kubelet": Refined(dict, _kubelet),
        "version": matching(_VERSION, 'a full OpenShift version, such as "4.22.1"'),
    }
)
