"""Private to slipway.kube. Plans `restore`: every control-plane host starts again from one snapshot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timezone

from .._base.addresses import host_port
from .._base.errors import SlipwayError
from .._base.json_data import Json, field_at
from .._base.wording import by_message, each_of, listing, with_verb
from .._kube import encryption, identity, membership
from .._kube.rotation_state import unfinished
from .._kube.skew import unsupported
from .._model.cluster import Cluster
from .._model.facts import Identity
from .._model.host import Host
from .._model.node_objects import is_control_plane, is_ready, kubelet_version
from .._model.places import ARCHIVED, PKI
from .._model.plan import Plan
from .._model.refusals import coded, refusal
from .._model.rotation import SHARED_KEYS
from .._model.situation import Situation
from .._model.steps.api import AwaitDns, AwaitProxies, DeleteNodes, Label
from .._model.steps.base import Step
from .._model.steps.node_actions import ConfirmNodes, ConfirmRestored, StartRestored, StopControlPlane, UnpackBackup
from .._model.steps.rotation import PublishBundle, ReplaceRestoredPods
from .._model.work import Recipe
from .._nodespec import addresses, artifacts, kubeadm_config, layout
from .._nodespec.node_config import Layout, has_balancers, runtime_source
from .._nodespec.work import host_work
from .._rollout import firewall_steps, steps
from .._rollout.pool_machines import is_named_for
from .bootstrap import checks, preparation

# etcd's advice is a billion. The rest keeps a second restore of one archive ahead of what followed the first.
_BUMP, _BUMP_PER_SECOND = 10**9, 10**4


def plan_restore(given: Situation) -> Plan:
    backup = given.backup
    plan = Plan(problems=coded("NotRestorable", list(_foreign_archive(given)) or _problems(given)))
    if plan.problems:
        return plan
    # The cluster to plan for is the one in the archive, whatever may still be running.
    situation = replace(
        given,
        live=Cluster({}, configuration=backup["configuration"], kubelet_configuration=backup["kubelet_configuration"]),
    )
    servers, version = situation.control_planes, backup["version"]
    fresh = [host for host in servers if _is_fresh(host)]
    known, findings = {}, []
    for host in servers:
        try:
            kept = [host.facts.api_address] if host not in fresh and host.facts.api_address else []
            known[host.name] = kept or addresses.pick_addresses(host, layout.subnets(situation, "serviceSubnet"))
        except SlipwayError as error:
            findings.append((host.name, str(error)))
    shared = layout.layout_of(situation, known)
    plan.problems = coded(
        "Preflight", by_message([*findings, *checks.host_findings(situation, fresh, known, shared, version)])
    )
    if plan.problems:
        return plan

    names = listing(host.name for host in servers)
    when = datetime.fromtimestamp(backup["created"], timezone.utc)
    plan.summary = [
        f"Restore {backup['name']}, taken at {when:%Y-%m-%d %H:%M:%S} UTC on {version}.",
        f"All that was written since is lost. On {names}, the old data goes to {_aside(situation)}.",
    ]
    if tried := backup.get("trial"):
        plan.summary.append(f"{tried} was on trial then. The cluster comes back without the trial.")
    plan.host_locks = [host.name for host in servers]
    _add_work(situation, shared, plan)
    plan.summary += preparation.summary(fresh, shared, backup["kubelet_configuration"])
    plan.steps += firewall_steps.admit(situation, shared, servers, known, built=fresh)
    plan.steps += _rebuilding(situation, known, shared)
    plan.steps += firewall_steps.right_to_list_nodes(situation, shared, restored=True)
    younger = [host for host in _joined_workers(situation) if host.node_name not in backup["nodes"]]
    plan.steps += firewall_steps.admit(situation, shared, younger, known, built=fresh)
    renews_pods = _has_later_ca(situation)
    # One dead kubelet must not leave every pod with the old CA. But a new Node needs its taints before pods move.
    later = [
        host for host in _joined_workers(situation) if renews_pods and not (host in younger and host.settings.taints)
    ]
    _add_reconnection(situation, younger, later, plan)
    _add_confirmation(given, plan)
    # Without the nodes that are missing, CoreDNS may have nowhere to run.
    plan.steps += _await_system_pods(situation) if renews_pods and not plan.shortfalls else []
    if unopened := backup.get("passed_over"):
        plan.warnings.append(f"{each_of(unopened)} is newer, but the passphrase does not open it. It was passed over.")
    return plan


def data_folder(backup: Json) -> str:
    return field_at(backup["configuration"], "etcd.local.dataDir") or "/var/lib/etcd"


def _is_fresh(host: Host) -> bool:
    return not host.facts.joined or host.facts.unfinished in ("init", "join", "restore")


def _is_rebuilt(host: Host, backup: Json) -> bool:
    return _needs_static_pods(host, backup) and not _is_reverted(host, backup)


def _is_reverted(host: Host, backup: Json) -> bool:
    """We cannot write the static pods of a node that we did not build. But the backup has those of its own node."""
    own = (host.node_name, host.facts.api_address) == (backup.get("node"), backup.get("address"))
    return own and bool(host.installation) and not _is_fresh(host) and _needs_static_pods(host, backup)


def _needs_static_pods(host: Host, backup: Json) -> bool:
    """Otherwise it keeps its static pods and certificates."""
    trial = host.facts.trial
    return (
        _is_fresh(host)
        or (f"v{trial['base']}" if trial else host.facts.api_image_tag) != f"v{backup['version']}"
        or host.facts.unfinished == "upgrade"
        or _encrypts_otherwise(host, backup)
    )


def _encrypts_otherwise(host: Host, backup: Json) -> bool:
    """Its API server would not read the backup's key file, and so perhaps none of its Secrets."""
    return not _is_fresh(host) and host.facts.encryption_flag != backup.get("encryption")


def _has_later_keys(host: Host, backup: Json) -> bool:
    """Those of a rotation since the backup. A host that has lost one of them takes the backup's."""
    members, own = backup.get("members", {}), host.facts.shared_keys
    saved = {
        name: members.get(f"{ARCHIVED}{backup.get('certificates')}/{name}", {}).get("sha256") for name in SHARED_KEYS
    }
    # A restore that was cut short has left them as they were.
    was_member = not _is_fresh(host) or host.facts.unfinished == "restore"
    return was_member and own.keys() == saved.keys() and None not in saved.values() and own != saved


def _key_problems(situation: Situation) -> Iterator[str]:
    backup, servers = situation.backup, [host for host in situation.control_planes if host.facts]
    later = [host for host in servers if _has_later_keys(host, backup)]
    agree = all(host.facts.shared_keys == later[0].facts.shared_keys for host in later)
    if (
        later
        and not (len(later) == len(servers) and agree)
        and not (unfinished(servers) and all(host.facts.rotation for host in servers))
    ):
        yield (
            refusal(
                "WrongBackup",
                f"{with_verb((host.name for host in later), 'has')} other keys than {backup['name']}, as after a "
                "rotation, and not all control-plane hosts have those. Choose a later backup. Or restore only the "
                "hosts with the present keys, and add the others afterwards.",
            )
        )
    signing = backup.get("trusted_cas", [0])[0]
    shut_out = [
        host.name for host in _joined_workers(situation) if signing not in (host.facts.trusted_cas or [signing])
    ]
    if shut_out and not later:
        yield refusal(
            "WrongBackup",
            f"{listing(shut_out)} trusts only a later CA than the backup has. Choose a later one, or reset that node.",
        )


def _aside(situation: Situation) -> str:
    return f"{artifacts.BEFORE_RESTORE}{situation.now:%Y%m%dT%H%M%SZ}"


def _foreign_archive(situation: Situation) -> Iterator[str]:
    backup = situation.backup
    if backup["cluster"] != situation.name:
        yield refusal(
            "WrongBackup", f"{backup['name']} is a backup of cluster {backup['cluster']}, not of {situation.name}."
        )
    elif others := [host.name for host in situation.hosts if host.facts.ca not in (None, backup["authority"])]:
        yield refusal(
            "WrongBackup", f"{backup['name']} is another cluster's backup: {listing(others)} trusts another CA."
        )


def _problems(situation: Situation) -> Iterator[str]:
    backup = situation.backup
    yield from membership.unconfirmed(situation, f"restore takes the whole cluster back to {backup['name']}.")
    yield from _key_problems(situation)
    if backup["external_etcd"]:
        yield f"etcd is external, so restore it the way that it was built, from etcd.db in {backup['name']}."
    if backup.get("adopted") and not situation.settings.adopted:
        yield f"{backup['name']} is of an adopted cluster, and this run lacks the variables that adopt wrote."
    endpoint = backup["configuration"].get("controlPlaneEndpoint", "").rpartition(":")[0].strip("[]")
    addresses = {text.partition("/")[0] for host in situation.control_planes for text in host.facts.addresses}
    if endpoint == backup.get("address") and endpoint not in addresses:
        yield f"The cluster's endpoint is {endpoint}, which no control-plane host has. Give one of them that address."
    for host in situation.control_planes:
        if not host.selected:
            yield refusal(
                "LeftOut", f"This run leaves out {host.name}, but all control-plane hosts are restored together."
            )
        elif not host.facts:
            yield (
                refusal(
                    "HostUnreachable",
                    f"{host.name} could come back with the old data. If it is off for good, take it out of the "
                    f"inventory. It is {host.error}",
                )
            )
        elif host.facts.joined and not host.components and not _is_fresh(host):
            yield refusal("MembershipMismatch", f"{host.name} is a worker. A node cannot change its role.")
        elif _is_rebuilt(host, backup) and (host.installation or not backup["ours"]):
            flag = f" and with --encryption-provider-config {backup.get('encryption') or 'unset'}"
            wanted = backup["version"] + flag * _encrypts_otherwise(host, backup)
            yield f"{host.name} needs its control plane, at {wanted}: slipway.kube neither built nor adopted it."
    yield from (
        refusal(
            "MembershipMismatch",
            f"{name} is a working control-plane Node, but not in kube_control_plane. It would keep the old data alive.",
        )
        for name, node in membership.unlisted_control_planes(situation).items()
        if is_ready(node)
    )
    yield from by_message(backup.get("host_faults", {}).items())
    own = {host.node_name: host.versions["kubelet"] for host in situation.hosts if "kubelet" in host.versions}
    for violation in unsupported({"the backup": backup["version"]}, own):
        yield refusal("VersionSkew", f"{violation['message']} Choose another backup, or reset that node first.")
    erased = {host.node_name for host in situation.hosts if host.facts and not host.facts.joined}
    others = {name: kubelet_version(node) for name, node in _live_workers(situation).items()}
    others = {name: version for name, version in others.items() if version and name not in {*own, *erased}}
    for violation in unsupported({"the backup": backup["version"]}, others):
        yield refusal(
            "VersionSkew",
            f"{violation['message']} Choose another backup, or first remove that node, or scale its pool down.",
        )


def _live_workers(situation: Situation) -> dict[str, Json]:
    """Only the API knows the kubelets that have no host here: a pool's, a controller's, or those beyond --limit."""
    live = situation.live
    nodes = live.nodes if live and live.ca in ("", situation.backup["authority"]) else {}
    return {name: node for name, node in nodes.items() if not is_control_plane(node)}


def _add_work(situation: Situation, shared: Layout, plan: Plan) -> None:
    backup, version = situation.backup, situation.backup["version"]
    for host in situation.selected:
        if host.control_plane and _is_rebuilt(host, backup):
            versions = artifacts.wanted_versions(host.settings, version, True, runtime_source(host))
            work = host_work(host, shared, versions, backup["configuration"])
            plan.work[host.name] = {**work, "mode": "install" if _is_fresh(host) else "stage", "pull": [version]}
        if host.control_plane and host.settings.push and (image := _etcdutl_image(backup)):
            work = plan.work.setdefault(host.name, {"mode": "balance"})
            work["other_images"] = [*work.get("other_images", ()), image]
        if host.record and has_balancers(host.settings, shared.endpoint):
            plan.work.setdefault(host.name, {"mode": "balance"})["api_addresses"] = shared.api_addresses


def _etcdutl_image(backup: Json) -> str | None:
    """A host that can reach a registry pulls it itself."""
    stored = backup["configuration"]
    repository = field_at(stored, "etcd.local.imageRepository") or stored.get("imageRepository") or "registry.k8s.io"
    tag = field_at(stored, "etcd.local.imageTag") or ("3.6.4-0" if backup["version"] in ("1.34.0", "1.34.1") else "")
    return artifacts.etcdutl_image(f"{repository}/etcd:{tag}")


def _with_its_encryption(backup: Json) -> Json:
    """The stored ClusterConfiguration. It lacks a flag that was put in the static pod by hand."""
    stored, path = kubeadm_config.as_v1beta4(backup["configuration"]), backup.get("encryption")
    flag = {"name": encryption.FLAG, "value": path}
    if not path or flag in (field_at(stored, "apiServer.extraArgs") or ()):
        return stored
    volumes = field_at(stored, "apiServer.extraVolumes") or []
    mounted = (stored.get("certificatesDir", PKI), *(volume["mountPath"] for volume in volumes))
    if not any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in mounted):
        own = {"hostPath": backup.get("encryption_file") or path, "mountPath": path, "pathType": "File"}
        volumes = [*volumes, {"name": "restored-encryption", "readOnly": True, **own}]
    return kubeadm_config.merge(stored, {"apiServer": {"extraArgs": [flag], "extraVolumes": volumes}})


def _rebuilding(situation: Situation, known: dict[str, list[str]], shared: Layout) -> Iterator[Step]:
    backup, version, servers = situation.backup, situation.backup["version"], situation.control_planes
    cluster = kubeadm_config.merge(
        _with_its_encryption(backup),
        {"kubernetesVersion": f"v{version}", "apiServer": {"certSANs": list(shared.api_addresses)}},
    )
    peers = {host.node_name: f"https://{host_port(known[host.name][0], 2380)}" for host in servers}
    age = max(0, int(situation.now.timestamp()) - backup["created"])
    bump = _BUMP + age * _BUMP_PER_SECOND
    options = [
        f"--initial-cluster={','.join(f'{name}={url}' for name, url in peers.items())}",
        # It makes a new cluster, which no old member can join.
        f"--initial-cluster-token=restore-{situation.now:%Y%m%dT%H%M%SZ}",
        f"--bump-revision={bump}",
        "--mark-compacted",
    ]

    def unpacking(host: Host) -> tuple[str, Identity, Recipe, int]:
        recipe: Recipe = {
            "data": data_folder(backup),
            "version": version,
            "images": kubeadm_config.for_images(cluster, version) if _is_rebuilt(host, backup) else None,
            "reverted": _is_reverted(host, backup),
            "keeps_keys": _has_later_keys(host, backup),
            "options": [f"--name={host.node_name}", f"--initial-advertise-peer-urls={peers[host.node_name]}", *options],
        }
        return host.name, identity.shown_by(host), recipe, backup.get("size", 0)

    yield from (UnpackBackup(f"Unpack the backup on {host.name}", *unpacking(host)) for host in servers)
    for host in servers:
        title = f"Stop the control plane on {host.name}"
        yield StopControlPlane(title, host.name, identity=identity.shown_by(host))
    for host in servers:
        documents = kubeadm_config.for_restore(
            host, version, known[host.name], [cluster, backup["kubelet_configuration"]]
        )
        yield StartRestored(
            f"Start {host.name} on the restored data",
            *unpacking(host),
            aside=_aside(situation),
            documents=documents if _is_rebuilt(host, backup) else None,
            fresh=_is_fresh(host),
        )
    for host in servers:
        yield ConfirmRestored(
            f"Verify {host.name}", host.name, version, backup["revision"] + bump, host.settings.node_timeout
        )
    yield steps.credentials(servers[0])
    if any(_has_later_keys(host, backup) for host in servers):
        yield PublishBundle("Publish the present CAs", None, situation.settings.node_timeout)


def _joined_workers(situation: Situation) -> list[Host]:
    return [host for host in situation.selected if not host.control_plane and host.facts.joined]


def _add_reconnection(situation: Situation, younger: Sequence[Host], later: Sequence[Host], plan: Plan) -> None:
    """The `later` workers are awaited only once the pods have been replaced."""
    nodes, servers = situation.backup["nodes"], situation.control_planes
    listed = {host.node_name for host in situation.hosts}
    if gone := [name for name, node in nodes.items() if node["control_plane"] and name not in listed]:
        plan.summary.append(f"Remove the Nodes {listing(gone)}, which are no longer the control plane.")
        plan.steps.append(DeleteNodes("Remove the old control plane's Nodes", names=gone))
    # A kubelet makes its Node only when it starts.
    plan.steps += [steps.restart(host, ["kubelet"]) for host in younger]
    first = [*servers, *(host for host in _joined_workers(situation) if host not in later)]
    plan.steps += _await_and_label(situation, first, "nodes")
    if _has_later_ca(situation):
        plan.summary.append("The CA has been rotated since, so the backup's pods are replaced.")
        title, settings = "Replace the pods that may have the old CA", situation.settings
        plan.steps.append(ReplaceRestoredPods(title, settings.consent, settings.drain_timeout))
    plan.steps += _await_and_label(situation, later, "workers") if later else []
    if any(host.node_name not in nodes for host in servers):
        plan.warnings.append("Run slipway.kube.configure to store the new addresses in the cluster's settings.")
    if gone and not has_balancers(situation.settings, situation.backup["configuration"].get("controlPlaneEndpoint")):
        plan.warnings.append("Point your load balancer at the new control-plane hosts, or the nodes cannot reconnect.")


def _await_and_label(situation: Situation, hosts: Sequence[Host], what: str) -> Iterator[Step]:
    yield steps.await_nodes(hosts, f"Wait until the {what} have reconnected", heartbeat=True)
    changes = {
        host.node_name: steps.node_change(host, None, returning=host.control_plane, registered_alone=True)
        for host in hosts
        if host.node_name not in situation.backup["nodes"]
    }
    if changes:
        yield Label("Set labels and taints", changes=changes)


def _has_later_ca(situation: Situation) -> bool:
    backup, servers = situation.backup, situation.control_planes
    present = {ca for host in servers if _has_later_keys(host, backup) for ca in host.facts.trusted_cas}
    return bool(present - {*backup.get("trusted_cas", [0])})


def _await_system_pods(situation: Situation) -> Iterator[Step]:
    names = [host.node_name for host in (*situation.control_planes, *_joined_workers(situation))]
    yield AwaitProxies("Wait for kube-proxy", names, situation.settings.node_timeout)
    yield AwaitDns("Wait for cluster DNS", situation.settings.node_timeout)


def _add_confirmation(situation: Situation, plan: Plan) -> None:
    """The backup's Nodes come back as they were, so each reads Ready for a while, whatever has become of its host."""
    nodes, servers = situation.backup["nodes"], situation.control_planes
    proved = {host.node_name for host in (*servers, *_joined_workers(situation))}
    absent = [host for host in situation.selected if host.node_name not in proved]
    erased = [host for host in absent if host.facts and host.node_name in nodes]
    missed = [host for host in absent if not host.facts and (host.node_name in nodes or situation.node(host))]
    if strangers := [host.name for host in absent if not host.facts and host not in missed]:
        plan.warnings.append(f"{listing(strangers)} was not reached. Run slipway.kube.bootstrap once it is back.")
    for hosts, words in (
        (erased, "is in the backup, but has been reset since. Run slipway.kube.bootstrap to join it again."),
        (missed, "was not reached. Run slipway.kube.bootstrap once it is back, or else slipway.kube.remove_node."),
    ):
        plan.shortfalls += by_message((host.name, words) for host in hosts)
    machines = (name for pool in situation.pools for name in pool.listed if is_named_for(name, situation.name, pool))
    working = (name for name, node in _live_workers(situation).items() if is_ready(node))
    plan.steps.append(
        ConfirmNodes(
            "Check that every other node has reconnected",
            servers[0].name,
            version=situation.backup["version"],
            timeout=situation.settings.node_timeout,
            proved=sorted(proved),
            expected=sorted({*machines, *working} - {host.node_name for host in absent}),
            reported=[host.node_name for host in (*erased, *missed)],
            versions_known=situation.live is not None,
        )
    )
