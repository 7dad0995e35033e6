"""What the stories of an adopted cluster share."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from lab_checks import everywhere
from lab_client import beside_the_inventory, inventory, objects

# The lab has no other way to its mirror, and kubeadm would refuse its kernel.
_NEEDED = ("ansible_", "slipway_ignore_preflight_errors")


def variables_file() -> Path:
    return beside_the_inventory("adopted.yml")


def only_an_inventory(servers: Iterable[str] = (), workers: Iterable[str] = (), adopted: bool = True) -> list[str]:
    """Options for an inventory that knows nothing of how the cluster was built. The spares that are named join it."""
    content = inventory()["all"]
    groups = {name: group["hosts"] for name, group in content["children"].items()}
    spares = next(hosts for name, hosts in groups.items() if not name.startswith("kube_"))
    children = {
        name: {"hosts": {**groups[name], **{host: spares[host] for host in added}}}
        for name, added in (("kube_control_plane", servers), ("kube_node", workers))
    }
    kept = {
        key: value
        for key, value in content["vars"].items()
        if key.startswith(_NEEDED) or key.endswith(("_url", "_version"))
    }
    path = beside_the_inventory("plain.json")
    path.write_text(
        json.dumps({"all": {"vars": {**kept, "slipway_adopt_vars": str(variables_file())}, "children": children}})
    )
    return ["-i", str(path), *[f"-e@{variables_file()}"] * adopted]


def processes(hosts: list[str]) -> tuple[list[str], dict[str, object]]:
    """Changes when a kubelet, a runtime, etcd or any container restarts."""
    pods = objects("pods", "--all-namespaces").items()
    containers = {
        name: [each.get("containerID") for each in pod["status"].get("containerStatuses", ())] for name, pod in pods
    }
    return everywhere("pgrep -x 'kubelet|containerd|etcd'", hosts), dict(containers)
