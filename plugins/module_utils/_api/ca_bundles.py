"""Private to slipway.kube. The objects that embed the cluster's CA."""

from __future__ import annotations

import base64
from collections.abc import Iterator

from .._base.json_data import Json, field_at
from .._system.tls import certificates_in, encoded, fingerprint, generations, with_embedded
from .client.connection import Connection, ignoring
from .lock import Lock
from .rollout.settle import await_none

_INFO = "/api/v1/namespaces/kube-public/configmaps/cluster-info"
_FOR_EXTENSIONS = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication"
_ADMISSION = "/apis/admissionregistration.k8s.io/v1"
_CALLERS = (
    f"{_ADMISSION}/validatingwebhookconfigurations",
    f"{_ADMISSION}/mutatingwebhookconfigurations",
    "/apis/apiregistration.k8s.io/v1/apiservices",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
)


def publish(lock: Lock, bundle: str, timeout: float) -> list[str]:
    """Returns the webhooks and API services that still accept an old CA of the cluster's."""
    api, present = lock.api, generations(bundle)
    if info := api.find(_INFO):
        api.patch(
            _INFO, {"data": {"kubeconfig": with_embedded(info["data"]["kubeconfig"], "certificate-authority", bundle)}}
        )
    # The API servers only ever add to these.
    if data := field_at(api.find(_FOR_EXTENSIONS), "data"):
        files = {key: certificates_in(text) for key, text in data.items() if key.endswith("client-ca-file")}
        kept = {key: "".join(pem for pem in pems if generations(pem)[0] in present) for key, pems in files.items()}
        api.patch(_FOR_EXTENSIONS, {"data": {key: text for key, text in kept.items() if text}})
    await_none(lock, timeout, lambda: _behind(api, present))
    return [name for collection in _CALLERS for name in _add_to_callers(api, collection, bundle)]


def _behind(api: Connection, present: list[int]) -> Iterator[str]:
    """The controller manager gives every namespace what its pods are to trust."""
    active = {each["metadata"]["name"] for each in api.items("/api/v1/namespaces", fieldSelector="status.phase=Active")}
    for each in api.items("/api/v1/configmaps", fieldSelector="metadata.name=kube-root-ca.crt"):
        if (namespace := each["metadata"]["namespace"]) in active and {*generations(each["data"]["ca.crt"])} != {
            *present
        }:
            yield f"the ConfigMap {namespace}/kube-root-ca.crt has other CAs than the control plane"


def _bundles(item: Json) -> Iterator[tuple[str, str | None]]:
    """Each by its JSON pointer."""
    for index, webhook in enumerate(item.get("webhooks") or ()):
        yield f"/webhooks/{index}/clientConfig/caBundle", field_at(webhook, "clientConfig.caBundle")
    for path in ("spec.caBundle", "spec.conversion.webhook.clientConfig.caBundle"):
        yield "/" + path.replace(".", "/"), field_at(item, path)


def _add_to_callers(api: Connection, collection: str, bundle: str) -> Iterator[str]:
    """The old CA stays there, since it has signed what the webhook serves, and only its owner can replace that."""
    newest = max(certificates_in(bundle), key=generations)
    for item in api.items(collection):
        for pointer, value in _bundles(item):
            text = base64.b64decode(value or "").decode(errors="replace")
            ours = [generations(each) for each in certificates_in(text) if fingerprint(each) == fingerprint(bundle)]
            if ours and generations(newest) not in ours:
                change = [
                    {"op": "test", "path": pointer, "value": value},
                    {"op": "replace", "path": pointer, "value": encoded(f"{text.rstrip()}\n{newest}")},
                ]
                with ignoring(404):
                    api.patch_by_steps(f"{collection}/{item['metadata']['name']}", change)
            if any(each != generations(newest) for each in ours):
                yield f"{collection.rpartition('/')[2]}/{item['metadata']['name']}"
