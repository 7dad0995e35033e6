"""Private to slipway.kube. What refuses a rotation, all before its first change."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence

from ..._base.wording import by_message, each_of, listing
from ..._kube import membership
from ..._kube.rotation_state import how_to_finish, under_way
from ..._model import preflight_errors
from ..._model.host import Host
from ..._model.node_objects import record_on
from ..._model.places import PKI
from ..._model.preflight_errors import Finding
from ..._model.refusals import refusal
from ..._model.rotation import ROTATED, Rotation, Stage
from ..._model.situation import Situation
from ..._nodespec import layout
from ..._nodespec.agent_protocol import REPORT, uses_token
from ..._osc.document import merge

_SERVER, _MANAGER = "kube-apiserver", "kube-controller-manager"
# The files that are replaced, each with a component's flag that must name it.
_NAMED = {
    "service_account_key": [
        (_SERVER, "service-account-key-file", "sa.pub"),
        (_SERVER, "service-account-signing-key-file", "sa.key"),
        (_MANAGER, "service-account-private-key-file", "sa.key"),
    ],
    "ca": [
        (_SERVER, "client-ca-file", "ca.crt"),
        (_SERVER, "tls-cert-file", "apiserver.crt"),
        (_SERVER, "requestheader-client-ca-file", "front-proxy-ca.crt"),
        (_SERVER, "etcd-cafile", "etcd/ca.crt"),
        (_MANAGER, "root-ca-file", "ca.crt"),
        (_MANAGER, "cluster-signing-key-file", "ca.key"),
    ],
}
_BY_HAND = "add the new key second, make it the first, rewrite the stored objects, and drop the old key"


def problems(situation: Situation, servers: Sequence[Host], kinds: Sequence[str]) -> Iterator[str]:
    running = under_way(servers)
    if not kinds:
        yield refusal(
            "MissingVariable",
            f"slipway_rotate is not set. Name any of {', '.join(ROTATED)}, as in -e slipway_rotate=encryption_key.",
        )
    elif running and running["kinds"] != kinds:
        yield refusal("RotationUnfinished", f"Nothing else can be rotated yet, since {how_to_finish(servers)}")
    if not situation.whole or not all(host.selected for host in servers):
        yield refusal(
            "LeftOut",
            "A rotation takes the whole cluster. Run it without slipway_nodes, and let --limit leave no host out.",
        )
    yield from by_message(
        each for host in servers for each in preflight_errors.unignored(host, _of_server(situation, host, kinds))
    )
    yield from filter(None, [membership.stray_etcd_members([host for host in servers if host.facts])])
    yield from (*lost_keys(servers), *_of_agents(situation, kinds))


def lost_keys(servers: Sequence[Host]) -> Iterator[str]:
    running = under_way(servers)
    records = {host.name: host.facts.rotation or Rotation() for host in servers if host.facts}
    unaware = [name for name, record in records.items() if record.get("id") != running.get("id")]
    if running and unaware and any(each["stage"] < Stage.DROPPED for each in records.values() if each):
        yield f"{each_of(unaware)} has lost this rotation's keys. Run remove_node, and add it again afterwards."


def _digest(value: str) -> str:
    return hashlib.sha256(value.encode()).hexdigest()


def _of_server(situation: Situation, host: Host, kinds: Sequence[str]) -> Iterator[Finding]:
    if not host.facts:
        yield "", f"every control-plane host needs the new keys. Repair or remove it. It is {host.error}"
        return
    record = host.facts.rotation
    if (faults := membership.unhealthy_components(host)) and not (record and record["begun"] > record["stage"]):
        yield "", f"no control-plane node can be spared while it is unhealthy: {faults[0]} Repair it first."
    if host.facts.unfinished:
        yield "", f"kubeadm {host.facts.unfinished} is unfinished there. Run that job again first."
    if "encryption_key" in kinds:
        yield from (("", text) for text in _of_encryption(host))
    if "ca" in kinds and host.facts.external_etcd:
        yield "", "its etcd is external, and has its own CA, which rotate cannot replace. adopt can move it into pods."
    elif "ca" in kinds and (host.facts.intermediate_cas or not host.facts.certificates["can_sign"]):
        yield "", "its CA comes from another authority, which has to replace it."
    cluster, flags = layout.cluster_configuration(situation), host.facts.component_flags
    folder = cluster.get("certificatesDir", PKI)
    for component, flag, name in (row for kind in kinds for row in _NAMED.get(kind, ())):
        is_usual = flags.get(component, {}).get(flag) == _digest(f"{folder}/{name}")
        if not is_usual and not (host.facts.external_etcd and flag == "etcd-cafile"):
            yield "", f"{component}'s --{flag} is not {folder}/{name}, which is the file that rotate replaces."
    issuer = f"https://kubernetes.default.svc.{cluster.get('networking', {}).get('dnsDomain') or 'cluster.local'}"
    if "service_account_key" in kinds and flags.get(_SERVER, {}).get("service-account-issuer") != _digest(issuer):
        yield (
            "ExternalIssuer",
            "its tokens have an issuer outside the cluster, whose copy of the keys would lack the new one. If that "
            "follows /openid/v1/jwks by itself, ignore this check.",
        )


def _of_encryption(host: Host) -> Iterator[str]:
    if not (file := host.facts.encryption_file):
        yield "its API server encrypts nothing. To begin, set slipway_hardening, and run slipway.kube.configure."
    elif any(each["path"] == file["path"] for each in merge(host.settings.os_configs)["spec"]["files"]):
        yield (
            f"{file['path']} comes from slipway_os_configs, so configure would put the old key back. Edit it there, "
            f"with a run of configure after each step: {_BY_HAND}."
        )


def _of_agents(situation: Situation, kinds: Sequence[str]) -> Iterator[str]:
    nodes = situation.live.nodes if situation.live else {}
    reports = {name: record_on(node, REPORT) for name, node in nodes.items()}
    if "service_account_key" in kinds and (old := [name for name, report in reports.items() if uses_token(report)]):
        yield f"The agent of {listing(old)} has a token that would stop working. Run slipway.kube.configure first."
    listed = {host.node_name for host in situation.hosts}
    if "ca" in kinds and (lost := [name for name in nodes if name not in listed and "trusts" not in reports[name]]):
        yield (
            f"{listing(lost)} cannot be given the new CA: it is no host of the inventory, and has no agent that can "
            "take one. Add it to the inventory, or replace a pool's machine first."
        )
