"""Private to slipway.kube. Reads and approves the kubelets' requests for serving certificates."""

from __future__ import annotations

import base64
import time
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta, timezone

from .._base.durations import parse_time
from .._base.errors import SlipwayError
from .._base.json_data import Json, field_at
from .._base.wording import listing
from .._kube.serving_names import Asked, Judge
from .._model.cluster import ServingRequest
from .._model.node_objects import SERVING_ANNOTATION, is_ready, serves_signed
from . import nodes, snapshot
from .client.connection import Connection, ignoring
from .lock import Lock

_REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
# A new Node's kubelet that has not asked by then has a certificate already.
_SECONDS_TO_ASK = 30
_YOUNG = timedelta(minutes=10)


def _listed(api: Connection) -> list[Json]:
    found = api.items(_REQUESTS, fieldSelector="spec.signerName=kubernetes.io/kubelet-serving")
    return sorted(found, key=lambda request: request["metadata"]["creationTimestamp"])


def _node_of(request: Json) -> str:
    return request["spec"]["username"].removeprefix("system:node:")


def _asked(request: Json) -> Asked:
    from cryptography import x509

    spec = request["spec"]
    parsed = x509.load_pem_x509_csr(base64.b64decode(spec["request"]))
    values = [each.value for each in parsed.extensions]
    entries = [entry for each in values if isinstance(each, x509.SubjectAlternativeName) for entry in each]
    names = [str(each.value) for each in entries if isinstance(each, (x509.DNSName, x509.IPAddress))]
    common_names, organizations = (
        [str(each.value) for each in parsed.subject.get_attributes_for_oid(oid)]
        for oid in (x509.NameOID.COMMON_NAME, x509.NameOID.ORGANIZATION_NAME)
    )
    others = len(names) < len(entries) or any(isinstance(each, x509.BasicConstraints) and each.ca for each in values)
    return Asked(spec["username"], common_names, organizations, spec["usages"], names, others)


def _judged(requests: Collection[Json], known: Mapping[str, Json], cluster: Json) -> list[ServingRequest]:
    judge, found = Judge(known, cluster), []
    for request in (each for each in requests if not field_at(each, "status.conditions")):
        try:
            fault = judge.fault(_asked(request))
        except ValueError:
            fault = "it cannot be read"
        found.append(ServingRequest(request["metadata"]["name"], _node_of(request), fault))
    return found


def waiting(api: Connection, known: Mapping[str, Json]) -> list[ServingRequest]:
    requests = [each for each in _listed(api) if not field_at(each, "status.conditions")]
    return _judged(requests, known, snapshot.stored_configuration(api)) if requests else []


def approve(lock: Lock, awaited: Collection[str], timeout: float) -> bool:
    """Nodes that have just joined are awaited too."""
    api, cluster, changed, began = lock.api, snapshot.stored_configuration(lock.api), False, time.monotonic()
    for _tick in lock.ticks(timeout, pause=1):
        known, requests = {node["metadata"]["name"]: node for node in api.items(nodes.NODES)}, _listed(api)
        judged = {each.name: each for each in _judged(requests, known, cluster)}
        rightful = [each for each in requests if (own := judged.get(each["metadata"]["name"])) and not own.fault]
        for request in rightful:
            _approve(api, request)
            changed = True
        newest = {_node_of(each): each for each in requests}
        signed = {name for name, each in newest.items() if field_at(each, "status.certificate") and name in known}
        for name in (each for each in signed if not serves_signed(known[each])):
            with ignoring(404):
                api.patch(f"{nodes.NODES}/{name}", {"metadata": {"annotations": {SERVING_ANNOTATION: "signed"}}})
        lacking = {*awaited, *(name for name, node in known.items() if _is_new(node))} - signed
        pending = {each.node for each in judged.values() if each.fault}
        is_late = time.monotonic() - began > _SECONDS_TO_ASK and (lacking & {*awaited}) <= pending
        if not rightful and (not lacking or is_late):
            break
    if refused := [each for each in judged.values() if each.fault and each.node in lacking]:
        raise SlipwayError(
            f"The kubelet of {refused[-1].node} has no serving certificate. Its request {refused[-1].name} is not "
            f"approved, since {refused[-1].fault}. Check it, and use `kubectl certificate approve` if it is right."
        )
    if silent := sorted(lacking & {*awaited}):
        raise SlipwayError(
            f"After {timeout:g} s, the kubelet of {listing(silent)} has no signed serving certificate. It asks for "
            "none if it has a tlsCertFile of its own."
        )
    return changed


def _is_new(node: Json) -> bool:
    age = datetime.now(timezone.utc) - parse_time(node["metadata"]["creationTimestamp"], "A Node's creationTimestamp")
    return age < _YOUNG and is_ready(node) and not serves_signed(node)


def _approve(api: Connection, request: Json) -> None:
    """With its resourceVersion, so it is the very request that was judged."""
    condition = {"type": "Approved", "status": "True", "reason": "SlipwayKube", "message": "Its names are its node's."}
    body = {"metadata": request["metadata"], "spec": request["spec"], "status": {"conditions": [condition]}}
    with ignoring(404, 409):
        api.request("PUT", f"{_REQUESTS}/{request['metadata']['name']}/approval", body)
