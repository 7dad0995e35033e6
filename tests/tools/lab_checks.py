"""Observations of the lab that share no code with the collection."""

from __future__ import annotations

import json
from typing import Any

from lab_client import eventually, kubectl, objects, sh

# dpkg and the account files keep their own traces of a package that came and went. The kubelet makes an empty
# /etc/ssl for the API server, where a real host already has one.
_FOOTPRINT = r"""
find /etc /opt /usr/local /var/lib -xdev \( -path /etc/ssl -o -path /var/lib/apt -o -path /var/lib/dpkg \
  -o -path /var/lib/systemd \
  -o -path /var/lib/haproxy -o -path /var/lib/sudo -o -path /var/lib/wtmpdb -o -path /var/lib/lastlog \) \
  -prune -o -print | sort
cat /etc/hosts
dpkg-query -W -f '${Package}\n'
ip route; ip -6 route | cut -d' ' -f1-5
ps -eo comm= | grep -E 'kube|containerd|etcd|haproxy|pause|coredns' || true
"""


def footprint(host: str) -> list[str]:
    return sh(host, _FOOTPRINT).splitlines()


def everywhere(script: str, hosts: list[str]) -> list[str]:
    return [sh(host, script, check=False) for host in hosts]


def boots(hosts: list[str]) -> dict[str, str]:
    return dict(zip(hosts, everywhere("cat /proc/sys/kernel/random/boot_id", hosts)))


def started(host: str, *units: str) -> dict[str, str]:
    """Changes for a unit when it restarts."""
    return {unit: sh(host, f"systemctl show --value -p InvocationID {unit}") for unit in units}


def node_states() -> dict[str, str]:
    rows = (line.split() for line in kubectl("get", "nodes", "--no-headers").splitlines())
    return {row[0]: f"{row[1]} {row[4]}" for row in rows}


def leftovers() -> list[str]:
    """Tokens, shared certificates, locks and cordons."""
    names = kubectl("get", "secrets,leases", "-n", "kube-system", "-o", "name").split()
    found = [name for name in names if any(word in name for word in ("bootstrap-token", "kubeadm-certs", "slipway"))]
    return found + [
        name for name, node in objects("nodes").items() if "slipway.kube/cordon" in node["metadata"]["annotations"]
    ]


def check_network() -> None:
    """From a pod on every node: every other node's pod on each of its addresses, the Service, and cluster DNS."""
    template = {
        "metadata": {"labels": {"app": "probe"}},
        "spec": {
            "tolerations": [{"operator": "Exists"}],
            "terminationGracePeriodSeconds": 0,
            "containers": [{"name": "web", "image": "lab.test/web"}],
        },
    }
    metadata, labels = {"name": "probe"}, {"app": "probe"}
    items = [
        {
            "apiVersion": "apps/v1",
            "kind": "DaemonSet",
            "metadata": metadata,
            "spec": {"selector": {"matchLabels": labels}, "template": template},
        },
        {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": metadata,
            "spec": {"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]},
        },
    ]
    manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    kubectl("apply", "-f", "-", stdin=manifest)
    kubectl("rollout", "status", "daemonset/probe", "--timeout=3m")
    pods = objects("pods", "-l", "app=probe")
    if len(pods) != len(objects("nodes")):
        raise RuntimeError(f"a node has no probe: {list(pods)}")
    addresses = [entry["ip"] for pod in pods.values() for entry in pod["status"]["podIPs"]]
    urls = [f"http://[{address}]:8080" if ":" in address else f"http://{address}:8080" for address in addresses]
    script = " && ".join(f"wget -qO- -T3 '{url}'" for url in [*urls, "http://probe.default.svc.cluster.local"])
    for name in pods:

        def reaches_all(name: str = name) -> bool:
            answers = kubectl("exec", name, "--", "sh", "-c", script, check=False).split()
            return len(answers) == len(urls) + 1 and set(answers) == set(pods)

        eventually(reaches_all, timeout=60)
    kubectl("delete", "-f", "-", stdin=manifest)


def etcdctl(host: str, *words: str) -> Any:
    """Without the API, which may be down."""
    task = sh(host, "ctr -n k8s.io tasks list | awk -v pid=$(pgrep -x etcd) '$2 == pid {print $1}'")
    folder = sh(host, "realpath /etc/kubernetes/pki/etcd")
    files = "--cacert=ca.crt --cert=server.crt --key=server.key".replace("=", f"={folder}/")
    return json.loads(
        sh(host, f"ctr -n k8s.io tasks exec --exec-id $$ {task} etcdctl {files} -w json {' '.join(words)}")
    )


def etcd_members(host: str) -> list[str]:
    return sorted(each["name"] for each in etcdctl(host, "member", "list")["members"] if not each.get("isLearner"))
