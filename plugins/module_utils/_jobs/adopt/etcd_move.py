"""Private to slipway.kube. Plans the move of an adopted cluster's etcd from its hosts' services into static pods."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from ..._base.addresses import host_port
from ..._base.json_data import Json, field_at
from ..._base.wording import by_message, each_of, listing
from ..._kube import membership, quorum
from ..._model.adoption import AsFound, EtcdService
from ..._model.cluster import Cluster
from ..._model.host import Host
from ..._model.plan import Plan
from ..._model.refusals import coded
from ..._model.situation import Situation
from ..._model.steps.adoption import FetchEtcd, MoveEtcd
from ..._model.steps.kubeadm import KubeadmUploadConfig
from ..._nodespec import kubeadm_config
from ..._nodespec.artifacts import SNAPSHOTS
from ..._rollout import steps
from .. import backup
from .values import common

# The service's settings that the static pod takes on. kubeadm gives it its own name, addresses and certificates.
_KEPT = (
    *("auto-compaction-mode", "auto-compaction-retention", "cipher-suites", "election-timeout", "heartbeat-interval"),
    *("listen-metrics-urls", "log-level", "max-request-bytes", "max-snapshots", "max-txn-ops", "max-wals", "metrics"),
    *("quota-backend-bytes", "snapshot-count", "tls-min-version"),
)
_KUBEADMS = re.compile(
    r"name|data-dir|initial-.*|(advertise|listen)-(client|peer)-urls|.*-file|.*client-cert-auth|proxy|enable-v2|.*-(corrupt-check|notify-interval)"
)
_NAMING_ETCD = ("etcd-servers", "etcd-servers-overrides", "etcd-cafile", "etcd-certfile", "etcd-keyfile")


def plan_etcd_move(situation: Situation, live: Cluster) -> Plan:
    if not field_at(live.configuration, "etcd.external"):
        return Plan()
    servers = [host for host in membership.members_of(situation) if host.control_plane]
    found = {host.name: AsFound(**host.facts.as_found) for host in servers}
    services = {name: each.etcd_service for name, each in found.items() if each.etcd_service}
    plan = Plan(
        problems=coded(
            "EtcdNotMovable",
            by_message((host.name, text) for host in servers for text in _faults(host, found[host.name])),
        )
    )
    plan.problems += coded("EtcdNotMovable", _cluster_problems(situation, live, servers, services))
    if plan.problems:
        return plan

    # A member that a killed run has left down goes first, and needs no other to spare it.
    servers.sort(key=lambda host: (not membership.unhealthy_components(host), not services[host.name]["begun"]))
    version = live.configuration["kubernetesVersion"].removeprefix("v")
    stored = [{**kubeadm_config.as_v1beta4(live.configuration), "etcd": _stacked(services)}, live.kubelet_configuration]
    documents = {
        host.name: kubeadm_config.for_running(host, version, host.facts.api_address or "", stored) for host in servers
    }
    plan.summary.append(
        f"Move etcd into static pods on {listing(host.name for host in servers)}, one member at a time."
    )
    if not any(each["begun"] for each in services.values()):
        plan.steps += [
            FetchEtcd(f"Fetch etcd's image on {host.name}", host.name, version, documents[host.name])
            for host in servers
        ]
        snapshot, advice = backup.before_change(situation, servers[0], version)
        plan.steps.append(snapshot)
        plan.summary.append(advice)
    else:
        plan.summary.append(f"The snapshot from before the move is in {SNAPSHOTS}, on the host that went first.")
    for host in servers:
        title = f"Move etcd's member on {host.name}"
        plan.steps += [] if membership.unhealthy_components(host) else steps.check_quorum_without(host, servers, title)
        plan.steps.append(MoveEtcd(title, host.name, version, documents[host.name], host.settings.node_timeout))
        plan.steps.append(steps.await_control_plane(host, f"Verify {host.name}"))
    title = "Store the settings in the cluster"
    plan.steps.append(
        KubeadmUploadConfig(title, *steps.kubeadm_on(servers[0], version), config=documents[servers[0].name])
    )
    carried = [each["name"] for each in _stacked(services)["local"]["extraArgs"]]
    names = {name for each in services.values() for name in each["flags"] if not _KUBEADMS.fullmatch(name)}
    if dropped := sorted(names - {*carried}):
        plan.warnings.append(
            f"etcd loses its {listing(dropped, 20)}. Give those that you need in slipway_kubeadm_config."
        )
    if len(servers) < 3:
        plan.warnings.append("With fewer than three members, the API is away for some seconds while one moves.")
    return plan


def _stacked(services: Mapping[str, EtcdService]) -> Json:
    flags = common([each["flags"] for each in services.values()])
    arguments = [{"name": name, "value": flags[name]} for name in _KEPT if flags.get(name)]
    return {"local": {"dataDir": flags["data-dir"], "extraArgs": arguments}}


def _faults(host: Host, found: AsFound) -> Iterator[str]:
    if not host.facts or not host.selected:
        yield f"etcd is moved on all control-plane hosts together, and this one is {host.error or 'left out'}."
    elif not host.record:
        yield "is not adopted yet. Run slipway.kube.adopt without slipway_move_etcd first."
    elif not (service := found.etcd_service):
        yield "runs no etcd as etcd.service. Remove this host, and add it again once etcd has moved."
    else:
        flags, peer = service["flags"], f"https://{host_port(host.facts.api_address or '', 2380)}"
        if flags.get("initial-advertise-peer-urls") != peer:
            yield f"its member is not known to the others as {peer}, where the static pod would be."
        if not service["ca_key"] or flags.get("peer-trusted-ca-file") != flags.get("trusted-ca-file"):
            yield "its member needs one CA for clients and peers, with the CA's key beside it as ca-key.pem or ca.key."
        if flags.get("wal-dir") or not flags.get("data-dir", "").startswith("/"):
            yield "its member needs all its data in one folder that data-dir names."
        if found.edited and not service["begun"]:
            yield f"{listing(found.edited)} has hand edits that would be lost. Put them in slipway_kubeadm_config."
        if (faults := membership.unhealthy_components(host)) and not service["begun"]:
            yield f"is unhealthy: {faults[0]} Repair it first."


def _cluster_problems(
    situation: Situation, live: Cluster, servers: Sequence[Host], services: Mapping[str, EtcdService]
) -> Iterator[str]:
    if not situation.settings.adopted:
        yield "This run lacks the variables that slipway.kube.adopt wrote. Put that file in group_vars, or use -e."
    if unlisted := membership.unlisted_control_planes(situation):
        yield f"{each_of(unlisted)} is a control-plane Node, but not in kube_control_plane."
    addresses = {host.facts.api_address for host in servers}
    members = (member for host in servers for member in host.facts.etcd_members)
    if others := sorted({quorum.member_name(each) for each in members if addresses.isdisjoint(each["addresses"])}):
        yield f"etcd's member {listing(others)} is on no control-plane host, so it can have no static pod."
    if len({each["flags"].get("data-dir") for each in services.values()}) > 1:
        yield "etcd's members have their data in different folders, and kubeadm has one for all."
    alike = (name for name in _KEPT if name != "listen-metrics-urls")
    if unlike := [name for name in alike if len({each["flags"].get(name) for each in services.values()}) > 1]:
        yield f"etcd's members differ in {listing(unlike)}, and kubeadm has one value for all. Make them agree."
    arguments = field_at(kubeadm_config.as_v1beta4(live.configuration), "apiServer.extraArgs") or ()
    if own := [f"--{each['name']}" for each in arguments if each["name"] in _NAMING_ETCD]:
        yield f"The API servers' {listing(own)} would go on naming the services. Take that out first."
