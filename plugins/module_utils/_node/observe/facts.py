"""Private to slipway.kube. Reads everything that the jobs need to know of a host. Changes nothing."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from ..._base.errors import SlipwayError
from ..._kube import encryption
from ..._model.facts import Checksum, HostFacts
from ..._model.places import AGENT_TOKEN, CGROUP_V2, RECORD
from ..._model.sources import MirrorQuery, Sources
from ..._nodespec import artifacts
from ..._system.commands import architecture, which
from ..._system.files import read_text
from .. import host_lock, kubeconfigs, running_reset, systemd
from ..control_plane import control_plane, etcd, etcd_data, manifests, renewal, trial
from ..install import images, package_manager, packages
from ..install.mirror import look_up
from ..kubeadm import kubeadm
from ..os import firewalls
from ..osc import named_files
from ..osc.disk import Disk
from ..repair import accepted, api_proxy
from ..rotation import record as rotation_record
from . import background, identity, installation, interfaces, upgrade_facts

_SERVICES = ("slipway-haproxy", "slipway-routes", "kubelet", "slipway-agent")


def observe(wanted: MirrorQuery | None, await_work: bool) -> HostFacts:
    has_systemd = os.path.isdir("/run/systemd/system")
    running_reset.await_end()
    if await_work and has_systemd:
        background.wait()
    if wanted and wanted["upgrade"] and wanted["version"]:
        trial.await_killed_run()
    states = _unit_states() if has_systemd else {}
    firewall, obstacle = firewalls.observe() if has_systemd else (None, "")
    facts = HostFacts(
        was_read=True,
        systemd=has_systemd,
        busy=background.running() if has_systemd else [],
        waited=await_work,
        services={name: states.get(name, "absent") for name in services()},
        firewall=firewall,
        firewall_obstacle=obstacle,
    )
    facts = rotation_record.add_to(_add_node(interfaces.add_to(_add_machine(facts))))
    # The controller looks for what it will push.
    if wanted and not wanted["push"]:
        facts = replace(facts, mirror=look_up(wanted, facts))
    if facts.components:
        facts = _add_etcd(facts)
    if wanted and wanted["upgrade"] and facts.joined:
        missing = images.missing(facts.mirror["versions"] if facts.mirror else [], wanted["registry_mirrors"])
        facts = replace(upgrade_facts.add_to(facts, Sources(**wanted["sources"])), missing_images=missing)
        facts = upgrade_facts.add_runtime_updates(facts) if wanted["version"] else facts
    return facts


def documents() -> dict[str, str]:
    """The YAML files from which the controller reads the rest of the facts."""
    paths = {name: manifests.path_of(name) for name in manifests.COMPONENTS}
    paths["instance-config"] = installation.INSTANCE_CONFIG
    paths.update({"config": installation.kubelet_config()} if installation.is_foreign() else {})
    return {name: text for name, path in paths.items() if (text := read_text(path))}


def services() -> list[str]:
    """A runtime that the kubelet does not use may be stopped for a reason."""
    return [installation.runtime(), *_SERVICES]


def _add_etcd(facts: HostFacts) -> HostFacts:
    """A member that failed its own check is asked again only if an alarm may be the cause."""
    fault, external = facts.components["etcd"]["error"], manifests.has_external_etcd()
    states = etcd.states() if not fault or "alarm" in fault.lower() or external else []
    serving = [state for state in states if not state["error"]]
    members = etcd.members(serving[0]["url"]) if serving else []
    for member in members if external else ():
        member["healthy"] = any(state["id"] == member["id"] for state in serving)
    return replace(facts, external_etcd=external, etcd_states=states, etcd_members=members)


def _unit_states() -> dict[str, str]:
    shown = systemd.show([f"{name}.service" for name in services()], ["LoadState", "ActiveState"])
    return {
        unit.removesuffix(".service"): state["ActiveState"]
        for unit, state in shown.items()
        if state["LoadState"] != "not-found"
    }


def _add_machine(facts: HostFacts) -> HostFacts:
    memory = re.search(r"MemTotal:\s*(\d+)", read_text("/proc/meminfo") or "")
    system_python = os.path.realpath("/usr/bin/python3") == os.path.realpath(sys.executable)
    return replace(
        facts,
        arch=architecture(),
        cgroup=2 if os.path.exists(CGROUP_V2) else 1,
        cpus=os.cpu_count() or 1,
        memory_mib=int(memory[1]) // 1024 if memory else 0,
        swap=[line.split()[0] for line in (read_text("/proc/swaps") or "").splitlines()[1:]],
        free_mib={
            path: shutil.disk_usage(path if os.path.isdir(path) else "/").free // 2**20 for path in ("/opt", "/var/lib")
        },
        package_manager=package_manager.manager(),
        containerd=which("containerd"),
        # The name that survives an upgrade of the distribution.
        python="/usr/bin/python3" if system_python else sys.executable,
    )


def _encryption_file() -> Checksum | None:
    path = named_files.flagged(named_files.View(Disk("/")), "kube-apiserver", encryption.FLAG)
    if not path or not os.path.isfile(path):
        return None
    return {"path": path, "sha256": hashlib.sha256(Path(path).read_bytes()).hexdigest()}


def _add_node(facts: HostFacts) -> HostFacts:
    try:
        record = json.loads(read_text(RECORD) or "null")
    except ValueError as error:
        raise SlipwayError(
            f"{RECORD} is damaged: {error}. Copy it from a node of the same role and version."
        ) from error
    ca, node_name = identity.presented()
    found = installation.describe() if installation.is_foreign() else None
    return replace(
        facts,
        record=record,
        traces=any(map(os.path.exists, (RECORD, artifacts.STORE, packages.LEDGER))),
        ca=ca,
        node_name=node_name,
        api_servers=identity.api_servers(),
        proxied_servers=api_proxy.servers() if found or "adopted" in (record or ()) else [],
        manifest_copies=manifests.copies(),
        foreign_etcd_data=etcd_data.is_foreign(),
        has_accepted=accepted.exists(),
        accepted_kubelet_flags=kubeadm.accepted_kubelet_flags(),
        joined=os.path.exists(kubeconfigs.KUBELET),
        installation=found,
        patches=found["patches"] if found else None,
        certificates=renewal.observe(),
        lock=host_lock.read(),
        unfinished=kubeadm.unfinished().get("command", "").partition("_")[0] or None,
        attempted=kubeadm.unfinished().get("version"),
        migrated=kubeadm.finished().get("version"),
        components=control_plane.observe(),
        trial=trial.observe(),
        encryption_file=_encryption_file(),
        admin=read_text(kubeconfigs.ADMIN),
        agent_token=hashlib.sha256(token.encode()).hexdigest() if (token := read_text(AGENT_TOKEN)) else None,
    )
