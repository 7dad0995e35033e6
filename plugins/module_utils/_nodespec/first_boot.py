"""Private to slipway.kube. What a pool's new machine is told: a seed in its user-data, and an order from the API."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, replace

from .._base.addresses import host_port
from .._base.json_data import Json
from .._model.facts import HostFacts
from .._model.host import Host, MachinePool
from .._model.settings import Settings
from .._model.situation import Situation
from .._model.work import Work
from .._osc.document import content_hash, merge
from .._osc.render.user_data import render
from .._osc.wanted import for_host
from . import artifacts, closed_network, kubeadm_config, layout, node_config
from .agent_config import without_files
from .node_config import LOCAL_ENDPOINT, Layout
from .work import downloads, host_work

MAX_USER_DATA = 16_384
SEED, SEED_PROGRAM = "/etc/slipway/seed.json", "/etc/slipway/seed.py"
_PYTHON = "/usr/bin/python3"
_UNIT = f"""\
[Unit]
Description=Joins this machine to its Kubernetes cluster
Wants=network-online.target
After=network-online.target
ConditionPathExists={SEED}

[Service]
Type=exec
ExecStart={_PYTHON} -I {SEED_PROGRAM} {SEED}

[Install]
WantedBy=multi-user.target
"""


def _unseen(host: Host) -> Host:
    return replace(host, facts=HostFacts(python=_PYTHON, arch="amd64"))


def digest(situation: Situation, pool: MachinePool, inventory_only: bool = False) -> str:
    """Of all that shapes a machine but its Kubernetes version. A new release of our own programs rolls nothing.

    `inventory_only` leaves out what the cluster already runs: its control plane's addresses and kubelet settings.
    """
    host, shared = _unseen(pool.host("machine")), layout.of_members(situation)
    shared = replace(shared, api_addresses=()) if inventory_only else shared
    host.settings = replace(host.settings, agent=False)
    versions = artifacts.wanted_versions(host.settings, "1.34.0", False, node_config.runtime_source(host))
    shared = replace(shared, route_agent=shared.route_agent and "#")
    documents = node_config.node_config(host, shared, versions, with_host_setup=False)
    # `configure` gives new settings to the kubelets that it reaches, and stores them for those that join.
    stored = situation.live.asked_before if situation.live and not (pool.serves or inventory_only) else {}
    essence = [
        content_hash(without_files(merge(documents), node_config.OWN_FILES)),
        [versions.get(name) for name in artifacts.RUNTIME],
        kubeadm_config.users(host, "JoinConfiguration"),
        stored.get("KubeletConfiguration"),
        pool.spec["options"],
        *filter(None, [host.settings.firewall_node_port_clients, layout.kubelet_overrides(situation, host)]),
        # `configure` keeps those of a control-plane machine.
        *filter(None, [] if pool.serves else [host.settings.labels, host.settings.taints]),
    ]
    return hashlib.sha256(json.dumps(essence, sort_keys=True).encode()).hexdigest()[:6]


def blueprint(situation: Situation, pool: MachinePool, version: str) -> Json:
    """What all of a pool's orders are made from."""
    return {
        "pool": asdict(replace(pool, listed={})),
        "layout": asdict(layout.of_members(situation)),
        "cluster": layout.cluster_configuration(situation),
        "version": version,
        "kubelet": layout.kubelet_overrides(situation, pool.host("machine")),
    }


def installation(host: Host, work: Work) -> Json:
    """The arguments of `install` on the host, from the work that `bootstrap` gives it."""
    network = host.settings.pick(*closed_network.SETTINGS)
    return {"work": work, "network_option": json.dumps(network), "mirrors": host.settings.registry_mirrors}


def order(plan: Mapping[str, Json], name: str, zone: str | None) -> Json:
    """`plan` is a blueprint. Only the machine knows its architecture and its address."""
    pool = MachinePool(plan["pool"]["spec"], Settings(**plan["pool"]["settings"]), {})
    host, shared = _unseen(pool.host(name, zone)), Layout(**plan["layout"])
    versions = artifacts.wanted_versions(host.settings, str(plan["version"]), False, node_config.runtime_source(host))
    work = host_work(host, shared, versions, plan["cluster"])
    return {
        "format": 1,
        "installation": installation(host, {**work, "config": [for_host(merge(work["config"]), name)]}),
        "downloads": {arch: downloads(host, versions, arch) for arch in ("amd64", "arm64")},
        "settings": host.settings.pick("node_name", "address", "taints", "kubeadm_config", "ignore_preflight_errors"),
        "kubelet": plan["kubelet"],
        "endpoint": shared.endpoint,
        "service_subnets": plan["cluster"]["networking"]["serviceSubnet"].split(","),
    }


def servers(plan: Mapping[str, Json]) -> list[str]:
    """A new machine has no load balancer of its own yet."""
    shared = Layout(**plan["layout"])
    if shared.endpoint in (LOCAL_ENDPOINT, "") or shared.endpoint.startswith(("127.", "localhost:", "[::1]")):
        return [host_port(address, plan["pool"]["settings"]["api_port"]) for address in shared.api_addresses]
    return [shared.endpoint]


def user_data(form: str, seed: Json | None = None, program: str = "") -> str:
    """Without a seed it does nothing, for a machine that is finished over SSH."""
    files = [
        {"path": path, "permissions": 0o600, "content": {"inline": {"data": text}}}
        for path, text in ((SEED, json.dumps(seed)), (SEED_PROGRAM, program))
    ]
    unit = {"name": "slipway-seed.service", "enable": True, "command": "start", "content": _UNIT}
    waiting = {"path": "/etc/slipway/unseeded", "content": {"inline": {"data": "To be finished over SSH.\n"}}}
    spec = {"files": files, "units": [unit]} if seed else {"files": [waiting]}
    return render(merge([{"spec": spec}]), form, max_bytes=MAX_USER_DATA)
