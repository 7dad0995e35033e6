"""Private to slipway.kube. What a job knows when it decides, and what it decides."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from .._base.json_data import Json
from .cluster import Cluster
from .host import Host, MachinePool
from .settings import Settings


@dataclass
class Situation:
    """One cluster at one moment. Without `live`, `api_error` says why the API could not be read, if it was tried."""

    name: str
    hosts: list[Host]
    now: datetime
    live: Cluster | None = None
    api_error: str = ""
    limited: bool = False
    drift_checked: bool = False
    # The text of the built-in pod network's program.
    route_agent: str = ""
    # By file, the text of the program that opens a node's firewall.
    firewall_program: dict[str, str] = field(default_factory=dict)
    # Where to write the administrator's kubeconfig, if that was asked for and is not done.
    export_to: str | None = None
    # Where `adopt` writes its variables.
    adopt_vars: str = ""
    # In base64, if a host runs it.
    node_agent: str = ""
    # For `restore`, the manifest of the archive, which has been checked, with its `name`.
    backup: Json = field(default_factory=dict)
    # The controller's disk is discarded after the run.
    ephemeral: bool = False
    # What stands for the cluster in the group kube_clusters.
    entry: Host | None = None
    pools: list[MachinePool] = field(default_factory=list)
    # --limit leaves out none of it. Only then are the nodes that have no host replaced.
    whole: bool = True
    # In a rollout it would wait for another of this run's clusters.
    follows: bool = False
    # The faults of the documents that the job goes without, each with its setting.
    unread: dict[str, str] = field(default_factory=dict)
    # The inventory's workers that the run leaves out. They are looked at only for what a dead run left going.
    bystanders: list[Host] = field(default_factory=list)

    @property
    def settings(self) -> Settings:
        """For the variables that all of a cluster's hosts share."""
        return (self.entry or next((host for host in self.hosts if host.selected), self.hosts[0])).settings

    @property
    def selected(self) -> list[Host]:
        return [host for host in self.hosts if host.selected]

    @property
    def control_planes(self) -> list[Host]:
        return [host for host in self.hosts if host.control_plane]

    def node(self, host: Host) -> Json | None:
        return self.live.nodes.get(host.node_name) if self.live else None
