"""Private to slipway.kube. What sets a job apart. `_jobs/table.py` has one of these for each playbook."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from typing import Literal

from .plan import Plan
from .situation import Situation


class Reads(Flag):
    """What a job needs from the API beyond the Nodes, so that it works with as few rights as it can."""

    NOTHING = 0
    CONFIGURATION = auto()
    # The stored settings of the kubelet and the pod network, and kube-proxy's version.
    SETTINGS = auto()
    # The same, and the agents' documents, if the account may read them.
    DRIFT_IF_ALLOWED = auto()
    AGENT_DOCUMENTS = auto()
    ADDON_EDITS = auto()
    # The settings of kube-proxy and CoreDNS.
    SYSTEM_ADDONS = auto()
    ROTATION = auto()
    HEALTH_CHECKS = auto()
    REPAIR_HISTORIES = auto()
    JOIN_TOKENS = auto()
    # The pods and their PDBs: at once, or only once the hosts have said whether any needs a drain.
    WORKLOADS = auto()
    WORKLOADS_AFTER_DRIFT_CHECK = auto()
    OWED_HOOKS = auto()
    REBOOTS = auto()
    # How the objects of slipway_addons stand.
    ADDON_OBJECTS = auto()
    RUNS = auto()
    GATES = auto()
    LAST_UPGRADE = auto()
    # The objects of Karpenter and Cluster API.
    OWNERS = auto()
    # Which of the pools' machines are on their way to joining.
    MACHINE_TOKENS = auto()
    # The local PersistentVolumes: always, or only in a cluster whose machines may be deleted.
    VOLUMES = auto()
    VOLUMES_OF_MACHINES = auto()


@dataclass(frozen=True)
class Job:
    name: str
    # As in "The upgrade of cluster shop is done".
    noun: str
    plan: Callable[[Situation], Plan]
    reads: Reads = Reads.CONFIGURATION

    # Without this it takes no lock, and a reader's rights will do.
    changes: bool = True
    # It shows the plan of the job of this name, and takes none of its steps.
    previews: str = ""
    # It goes wave by wave, and heeds maintenance windows.
    rolls: bool = False
    # Its change can keep a host from coming back, so it is refused while a node that it took out is away.
    awaits_its_batch: bool = False
    # A pause holds nothing that it disturbs: that is broken already, or was named for its removal.
    urgent: bool = False
    # It must work while the API is down or takes no writes.
    recovers: bool = False
    # It is run when no API server may be healthy, and then waits for none.
    expects_outage: bool = False

    # It may create the cluster, and puts right a node that is not Ready.
    creates: bool = False
    # It runs on a schedule: it looks only at the hosts that are ill, and stands aside for any other run.
    repairs: bool = False
    # It takes nodes over, and so has each host say how it is put together.
    adopts: bool = False
    backs_up: bool = False
    # It brings back a backup's cluster, whatever the hosts hold, and so ends the etcd that has the Lease.
    restores: bool = False
    # The hosts that it resets: those that slipway_nodes names, or all that the run has.
    erases: Literal["", "named", "selected"] = ""
    makes_tokens: bool = False
    makes_certificates: bool = False
    # In a hardened cluster, it approves the kubelets' serving certificates.
    approves: bool = False
    # It has kubeadm write the control plane's files, and kubeadm knows no two CAs.
    needs_one_ca: bool = False
    # It would change the static pods in ways that a trial could not keep.
    needs_no_trial: bool = False
    # It replaces the credentials in any kubeconfig, and so takes its own from a host.
    rotates: bool = False

    # slipway_nodes says what to get rid of, and does not narrow the run.
    disposes_of_nodes: bool = False
    control_plane_only: Literal["ignored", "narrows", "refused"] = "ignored"
    # What a cluster must have for the job to apply. `pools` means hosts or pools.
    needs: Literal["nothing", "pools", "hosts"] = "hosts"
    # It changes nodes in place, and so leaves out those that Karpenter or Cluster API owns.
    in_place: bool = False
    # The machines of pools that it leaves to `replace`.
    leaves_machines: Literal["none", "workers", "all"] = "none"
    # It notices the machines of a pool that the inventory has lost.
    tends_pools: bool = False
    # What each host looks for on its mirror. A `rollback` looks for nothing, but has an upgrade's facts read.
    downloads: Literal["", "install", "upgrade", "rollback"] = ""
    # It matters most on a bad day, so only a fault in these settings' documents may stop it. None means all.
    needed_documents: tuple[str, ...] | None = None

    @property
    def describes(self) -> bool:
        """It only says how things stand."""
        return not self.changes and not self.previews
