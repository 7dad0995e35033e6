"""Private to slipway.kube. The user's NodePools and node classes: what is refused, what is sent, and what is ready."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from .._base.errors import SlipwayError, suggestion
from .._base.json_data import Json, field_at
from .._base.validation import problems
from .._nodespec.pod_network import validate_manifest
from .autonode import condition, in_words

NODE_CLASS, NODE_POOL = "OpenshiftEC2NodeClass", "NodePool"
GROUPS = {NODE_CLASS: "karpenter.hypershift.openshift.io", NODE_POOL: "karpenter.sh"}
DEFAULT_CLASS = "default"
_CLASS_REF = "spec.template.spec.nodeClassRef"
# A pool names the operator's copy of a class, not the class.
_MIRROR = {"group*": ("karpenter.k8s.aws",), "kind*": ("EC2NodeClass",), "name*": str}
# What an export holds beyond the user's wishes. Karpenter rewrites its annotations, so they would differ on every run.
_NOT_WISHED = ("creationTimestamp", "finalizers", "generation", "managedFields", "namespace", "resourceVersion", "uid")
_NOTES = (
    "karpenter.sh/nodepool-hash",
    "karpenter.sh/nodepool-hash-version",
    "kubectl.kubernetes.io/last-applied-configuration",
)


def title(document: Json) -> str:
    return f"{document['kind']} {document['metadata']['name']}"


def validate(document: Json, source: str) -> None:
    """What holds for any version of the definitions."""
    validate_manifest(document, source)
    kind, group = document["kind"], document["apiVersion"].partition("/")[0]
    if kind == "EC2NodeClass":
        found = [f"ROSA makes these itself. Write an {NODE_CLASS} of that name."]
    elif kind not in GROUPS:
        found = [f"only {NODE_POOL} and {NODE_CLASS} belong here.{suggestion(kind, GROUPS)}"]
    elif group != GROUPS[kind] or "/" not in document["apiVersion"]:
        found = [f"apiVersion must be {GROUPS[kind]}/v1, not {document['apiVersion']}."]
    elif kind == NODE_POOL:
        found = list(problems(field_at(document, _CLASS_REF), _MIRROR, _CLASS_REF))
    elif document["metadata"]["name"] == DEFAULT_CLASS:
        found = ["ROSA owns this one, and undoes changes to it. Give yours another name."]
    else:
        found = []
    found += problems(document["metadata"].get("annotations") or {}, dict, "metadata.annotations")
    if found:
        raise SlipwayError("\n".join(f"{source}: {title(document)}: {problem}" for problem in found))


def problems_together(documents: Sequence[Json], live_classes: Collection[str]) -> Iterator[str]:
    yield from (
        f"{name} is given {count} times." for name, count in Counter(map(title, documents)).items() if count > 1
    )
    classes = {DEFAULT_CLASS, *live_classes, *(each["metadata"]["name"] for each in of_kind(documents, NODE_CLASS))}
    for pool in of_kind(documents, NODE_POOL):
        if (name := field_at(pool, f"{_CLASS_REF}.name")) not in classes:
            yield (
                f"{title(pool)} uses the node class {name}, which is neither in the manifests nor in the cluster."
                + suggestion(name, sorted(classes))
            )


def of_kind(documents: Sequence[Json], kind: str) -> list[Json]:
    return [document for document in documents if document["kind"] == kind]


def wished(document: Json) -> Json:
    """Without what servers and controllers write. So an export can be applied, and two states compared."""
    metadata: dict[str, Any] = {key: value for key, value in document["metadata"].items() if key not in _NOT_WISHED}
    notes = {key: value for key, value in (metadata.pop("annotations", None) or {}).items() if key not in _NOTES}
    rest = {key: value for key, value in document.items() if key != "status"}
    return {**rest, "metadata": {**metadata, **({"annotations": notes} if notes else {})}}


def why_not_ready(live: Json) -> str:
    """Empty if it is Ready, and that verdict is not about an earlier spec."""
    ready, generation = condition(live, "Ready"), live["metadata"].get("generation", 0)
    if not ready or ready.get("observedGeneration", generation) < generation:
        return "its controller has not judged this spec yet"
    if ready["status"] == "True":
        return ""
    return "; ".join(in_words(each) for each in live["status"]["conditions"] if each["status"] != "True")


def skew_warning(live: Json) -> str:
    """Such a class works all the same."""
    skew = condition(live, "SupportedVersionSkew")
    return f"{title(live)}: {in_words(skew)}." if skew.get("status") == "False" else ""
