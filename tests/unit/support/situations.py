"""Builds the planners' input: fit hosts and a healthy cluster, which a test then spoils."""

import hashlib
from dataclasses import replace
from datetime import datetime, timezone

from ansible_collections.slipway.kube.plugins.module_utils._jobs import planning
from ansible_collections.slipway.kube.plugins.module_utils._jobs.table import JOBS
from ansible_collections.slipway.kube.plugins.module_utils._model.cluster import Cluster
from ansible_collections.slipway.kube.plugins.module_utils._model.facts import HostFacts
from ansible_collections.slipway.kube.plugins.module_utils._model.host import Access, Host
from ansible_collections.slipway.kube.plugins.module_utils._model.situation import Situation
from ansible_collections.slipway.kube.plugins.module_utils._nodespec import artifacts, pod_network
from ansible_collections.slipway.kube.plugins.module_utils._settings.reading import read_settings

NOW = datetime(2026, 1, 1, tzinfo=timezone.utc)
AGENT = "# the route agent\n"
KUBERNETES = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")


def edit(frozen, **changes):
    """Spoils a frozen record in place. A misspelt field is an error."""
    vars(frozen).update(vars(replace(frozen, **changes)))


def settings(host, **given):
    read, problems = read_settings({f"slipway_{key}": value for key, value in given.items()}, host)
    assert problems == []
    return read


def address(name):
    return f"10.0.0.{int(name.lstrip('cpw')) + (10 if name.startswith('cp') else 100)}"


def bare(name, **given):
    facts = HostFacts(
        was_read=True,
        systemd=True,
        services=dict.fromkeys(("containerd", "slipway-haproxy", "slipway-routes", "kubelet"), "absent"),
        arch="amd64",
        cpus=4,
        memory_mib=8000,
        free_mib={"/opt": 50000, "/var/lib": 50000},
        package_manager="apt-get",
        python="/usr/bin/python3",
        addresses=[f"{address(name)}/24"],
        default_addresses=[address(name)],
        listening=[22],
        clock_offset=[-0.5, 0.5],
        certificates={"expiries": {}, "ca_expiries": {}, "can_sign": True, "renewal": {}},
    )
    return Host(
        name, settings(name, **given), name.startswith("cp"), name.startswith("w"), facts=facts, address=address(name)
    )


def member(name, running, **given):
    host = bare(name, **given)
    versions = artifacts.wanted_versions(host.settings, running, host.control_plane, "upstream")
    record = {
        "format": 1,
        "cluster": "kubernetes",
        "pod_network": "routes",
        "runtime_source": "upstream",
        "versions": versions,
    }
    edit(host.facts, record=record, ca="ours", joined=True, traces=True, node_name=name, migrated=running)
    edit(host.facts, containerd_version="2.3.6", api_servers=[address("cp1")], has_accepted=True)
    edit(host.facts, services=dict.fromkeys(host.facts.services, "active"))
    if host.control_plane:
        edit(host.facts, api_address=address(name), api_image_tag=f"v{running}")
        edit(
            host.facts,
            components={
                "etcd": {"version": "3.5.26", "error": None},
                **{component: {"version": running, "error": None} for component in KUBERNETES},
            },
        )
    return host


def etcd_members(names):
    return [
        {"id": f"id-{name}", "name": name, "addresses": [address(name)], "learner": False} for name in names.split()
    ]


def node(name, running, ready="True"):
    labels = {"node-role.kubernetes.io/control-plane": ""} if name.startswith("cp") else {}
    return {
        "metadata": {"name": name, "labels": labels, "annotations": {}},
        "spec": {},
        "status": {
            "nodeInfo": {"kubeletVersion": f"v{running}"},
            "addresses": [{"type": "InternalIP", "address": address(name)}],
            "conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": "2025-12-31T00:00:00Z"}],
        },
    }


def empty(names, **given):
    return Situation("kubernetes", [bare(name, **given) for name in names.split()], NOW, route_agent=AGENT)


def running(names, at="1.33.4", new="", **given):
    configuration = {
        "kubernetesVersion": f"v{at}",
        "controlPlaneEndpoint": "api.slipway.internal:6444",
        "networking": {"podSubnet": "10.244.0.0/16", "serviceSubnet": "10.96.0.0/12"},
    }
    nodes = {name: node(name, at) for name in names.split()}
    live = Cluster(nodes, "ours", configuration, at, pod_network.digest(pod_network.NODE_READER_RIGHTS))
    live.kubelet_configuration = {"kind": "KubeletConfiguration"}
    hosts = [bare(name, **given) for name in new.split()] + [member(name, at, **given) for name in names.split()]
    return Situation("kubernetes", hosts, NOW, live, route_agent=AGENT)


def host_of(situation, name):
    return next(host for host in situation.hosts if host.name == name)


def unreachable(situation, name):
    host = host_of(situation, name)
    host.facts, host.access, host.error = HostFacts(), Access.SILENT, "unreachable."


def cordon(situation, name, job):
    situation.live.nodes[name]["spec"]["unschedulable"] = True
    situation.live.nodes[name]["metadata"]["annotations"]["slipway.kube/cordon"] = (
        f'{{"format": 1, "by": "{job} by me"}}'
    )


def decide(job, situation):
    """Through the gate, as a playbook does."""
    return planning.decide(JOBS[job], situation)


def titles(plan):
    return [step.title for step in plan.steps]


def kinds(plan):
    return [step.kind for step in plan.steps]


_FLAGS = {
    "service-account-key-file": "sa.pub",
    "service-account-signing-key-file": "sa.key",
    "client-ca-file": "ca.crt",
    "tls-cert-file": "apiserver.crt",
    "requestheader-client-ca-file": "front-proxy-ca.crt",
    "etcd-cafile": "etcd/ca.crt",
    "service-account-private-key-file": "sa.key",
    "root-ca-file": "ca.crt",
    "cluster-signing-key-file": "ca.key",
}
_VALUES = {
    **{flag: f"/etc/kubernetes/pki/{name}" for flag, name in _FLAGS.items()},
    "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
}
# The facts of a control-plane host on which nothing refuses a rotation.
ROTATABLE = {
    "component_flags": {
        name: {flag: hashlib.sha256(value.encode()).hexdigest() for flag, value in _VALUES.items()}
        for name in KUBERNETES
    },
    "encryption_file": {"path": "/etc/kubernetes/hardening/encryption.json", "sha256": "with a key"},
    "certificates": {"expiries": {}, "ca_expiries": {}, "can_sign": True, "renewal": {}},
}
