"""Private to slipway.kube. Has the API server store each encrypted object again, with its newest key."""

from __future__ import annotations

import json

from ..._base.errors import SlipwayError
from ..._base.wording import listing
from ..._kube import encryption
from ..._system.commands import run
from ..control_plane import stored_keys
from ..kubeconfigs import ADMIN
from ..osc import encryption_guard
from ..osc.disk import Disk
from ..osc.named_files import View

_KUBECTL = ["/usr/local/bin/kubectl", f"--kubeconfig={ADMIN}"]
_COLUMNS = "--output=custom-columns=V:.apiVersion,K:.kind,S:.metadata.namespace,N:.metadata.name"
_ROUNDS, _TIMEOUT = 3, 7200


def _outdated(keys: encryption.Keys) -> dict[str, int]:
    """By resource, how many values etcd has with another key."""

    def writer(resource: str) -> str:
        return encryption.keys_for(keys, resource)[0].name

    usage = stored_keys.usage(lambda resource: writer(resource) != encryption.PLAIN)
    counts = {resource: sum(used.values()) - used.get(writer(resource), 0) for resource, used in usage.items()}
    return {resource: count for resource, count in counts.items() if count}


def _touch(resource: str) -> str:
    """An empty patch changes nothing but the key. Returns what kubectl complains of."""
    listed = run(
        [*_KUBECTL, "get", resource.rstrip("."), "--all-namespaces", "--no-headers", _COLUMNS],
        check=False,
        timeout=_TIMEOUT,
    )
    items = [
        {"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": namespace.replace("<none>", "")}}
        for version, kind, namespace, name in (line.split(None, 3) for line in listed.stdout.splitlines())
    ]
    objects = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    patch = ["patch", "--filename=-", "--type=merge", "--patch={}"]
    return listed.stderr + run([*_KUBECTL, *patch], stdin=objects, check=False, timeout=_TIMEOUT).stderr


def rewrite() -> bool:
    keys, complaints = encryption_guard.keys_in(View(Disk("/"))) or {}, ""
    for attempt in range(_ROUNDS + 1):
        if not (left := _outdated(keys)):
            return attempt > 0
        complaints = "".join(map(_touch, left)) if attempt < _ROUNDS else complaints
    counts = listing(f"{count} {resource.rstrip('.')}" for resource, count in left.items())
    raise SlipwayError(f"etcd still has {counts} with an old key, which therefore stays. {complaints.strip()[-1000:]}")
