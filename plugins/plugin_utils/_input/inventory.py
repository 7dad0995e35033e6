"""Private to slipway.kube. One cluster's hosts and pools, from the play's variables and the providers' lists."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from datetime import datetime, timezone
from typing import Any

from ...module_utils._api.client import kubeconfig
from ...module_utils._base.errors import SlipwayError
from ...module_utils._base.json_data import Json
from ...module_utils._base.wording import by_message
from ...module_utils._model.host import Host, MachinePool
from ...module_utils._model.job import Job
from ...module_utils._model.settings import PoolSpec, Settings
from ...module_utils._model.situation import Situation
from ...module_utils._nodespec.mirror_query import mirror_query
from ...module_utils._report.record import cause_of
from ...module_utils._rollout.pool_machines import is_named_for
from ...module_utils._settings import pools
from ...module_utils._settings.additions import added_up, base_of
from .._action import CONTROL_PLANE, ENTRIES, WORKERS, observation, plain
from . import providers
from .files import Inputs


class Inventory:
    """`late` has what the coordinating host has observed. `machines` are the hosts that only a provider knows."""

    def __init__(
        self, loader: Any, job: Job, cluster: Json, late: Mapping[str, Json], variables: Mapping[str, Any]
    ) -> None:
        self._loader, self._cluster, self._late, self._variables = loader, cluster, late, variables
        self._inputs = Inputs(loader, variables, job.needed_documents)
        self._groups = {name: set(variables["groups"].get(name, [])) for name in (CONTROL_PLANE, WORKERS, ENTRIES)}
        self._faults: list[tuple[str, str]] = []
        self._listed: dict[str, Json] = {}
        self.machines: list[Host] = []

    @property
    def problems(self) -> list[str]:
        return by_message(self._faults)

    def situation(self, answers: Mapping[str, Json]) -> Situation:
        """`answers` has, by pool, what its provider said."""
        playing = list(map(self._playing, sorted(self._cluster["hosts"])))
        entry = next((host for host in playing if host.name in self._groups[ENTRIES]), None)
        hosts = [host for host in playing if host.name not in self._groups[ENTRIES]]
        situation = Situation(self._cluster["name"], hosts, datetime.now(timezone.utc), entry=entry)
        situation.whole, situation.follows = self._cluster["whole"], self._cluster["follows"]
        situation.limited = bool(self._variables.get("ansible_limit"))
        if self._faults:
            return situation
        if self._has_own_context(situation):
            for host in playing:
                context = host.settings.kubeconfig_context or situation.name
                host.settings = replace(host.settings, kubeconfig_context=context)
        for spec in situation.settings.machine_pools:
            situation.pools.append(self._pool(spec, answers[spec["name"]], entry, hosts))
        situation.hosts = [*hosts, *self._outside(playing[-1].settings)]
        if situation.pools:
            # The host that lent its settings may have been replaced.
            situation.entry = entry or replace(hosts[0])
            situation.hosts = [host for host in situation.hosts if not _was_replaced(host, situation)]
            self._add_machines(situation)
        for host in situation.hosts:
            host.address = self._address_of(host)
        situation.bystanders = list(self._bystanders(situation.settings))
        situation.unread = self._inputs.unread
        return situation

    def report_dir(self) -> str | None:
        """For a refusal that comes before there is a situation."""
        folder = plain(self._variables["__observe_settings"]["settings"]["report_dir"])
        return folder and self._inputs.locate(folder, self._variables.get("inventory_dir"))

    def _has_own_context(self, situation: Situation) -> bool:
        """The current context is whichever was used last. Only hosts could tell that it is another cluster's."""
        path = situation.settings.kubeconfig
        names = kubeconfig.context_names(path) if path and situation.name != "kubernetes" else []
        return self._cluster["shares_kubeconfig"] or situation.name in names or (len(names) > 1 and not situation.hosts)

    def _playing(self, name: str) -> Host:
        own = self._variables["hostvars"][name]
        read, seen = plain(own["__observe_settings"]), self._late.get(name) or observation(own)
        self._faults += [(name, problem) for problem in read["problems"]]
        settings = read["settings"]
        try:
            settings = self._inputs.load(settings, own.get("inventory_dir"))
        except SlipwayError as error:
            self._faults.append((name, str(error)))
        roles = (name in self._groups[group] for group in (CONTROL_PLANE, WORKERS))
        return Host(name, Settings(**settings), next(roles), next(roles)).as_observed(seen)

    def _outside(self, settings: Settings) -> Iterator[Host]:
        """A host that --limit leaves out is only looked at. Its name matters, and what it asks of the whole cluster."""
        for name in self._cluster["outside"]:
            own = self._variables["hostvars"][name]
            parts = {key: plain(own[key]) for key in own if base_of(key) == "slipway_kubeadm_config"}
            asked = added_up(parts)[0].get("slipway_kubeadm_config")
            sources = asked if isinstance(asked, list) else [asked or []]
            borrowed = replace(
                settings,
                node_name=plain(own.get("slipway_node_name") or name.lower()),
                pool=None,
                zone=None,
                kubeadm_config=list(self._inputs.documents("kubeadm_config", sources, own.get("inventory_dir"))),
            )
            yield self._seen_late(Host(name, borrowed, True, name in self._groups[WORKERS], False))

    def _pool(self, spec: PoolSpec, answer: Json, entry: Host | None, hosts: list[Host]) -> MachinePool:
        providers.check(self._loader, spec)
        folder = self._variables.get("inventory_dir")
        spec = {**spec, "overrides": self._inputs.load(pools.overrides_for(spec, entry, hosts), folder)}
        error = "failure" in answer and cause_of(answer["failure"])
        listed = pools.read_listed(spec, {**answer, "error": error})
        return MachinePool(spec, pools.settings_for(spec, entry, hosts), listed, self._cluster["whole"])

    def _add_machines(self, situation: Situation) -> None:
        known = {host.node_name: host for host in situation.hosts}
        for pool in situation.pools:
            for name, listed in sorted(pool.listed.items()):
                if name in known:
                    known[name].replaceable = pool.selected and name in pool.spec["adopt"]
                elif pool.serves and (name in pool.spec["adopt"] or is_named_for(name, situation.name, pool)):
                    if not listed.get("address"):
                        raise SlipwayError(f"The provider of pool {pool.name} lists {name} without an address.")
                    self._listed[name] = {
                        **pool.spec["vars"],
                        **(listed.get("vars") or {}),
                        "ansible_host": listed["address"],
                    }
                    self.machines.append(self._seen_late(pool.host(name, listed["zone"])))
        situation.hosts += self.machines

    def _bystanders(self, settings: Settings) -> Iterator[Host]:
        for name in () if self._cluster["whole"] else sorted(self._groups[WORKERS] - self._groups[CONTROL_PLANE]):
            if name not in self._cluster["hosts"]:
                cluster = str(self._variables["hostvars"][name].get("slipway_cluster") or "kubernetes").strip()
                if cluster == self._cluster["name"]:
                    yield self._seen_late(Host(name, settings, worker=True, selected=False))

    def _seen_late(self, host: Host) -> Host:
        return host.as_observed(self._late.get(host.name, {}))

    def _address_of(self, host: Host) -> str:
        own = self._listed.get(host.name) or self._variables["hostvars"][host.name]
        return str(own.get("ansible_host") or host.name)

    def additions(self, job: Job) -> list[Json]:
        """The machines, for Ansible's inventory. They join the groups that all of the cluster's hosts are in."""
        hostvars = self._variables["hostvars"]
        groups = [set(hostvars[name]["group_names"]) for name in self._cluster["hosts"]] if self.machines else [set()]
        common = {name for name in set.intersection(*groups) if not name.startswith("__")}
        return [
            {
                "name": host.name,
                "groups": sorted(common - {WORKERS, ENTRIES, "ungrouped"} | {CONTROL_PLANE}),
                "variables": {
                    **{key: value for key, value in self._listed[host.name].items() if key.startswith("ansible_")},
                    "__observe_settings": {
                        "settings": asdict(host.settings),
                        "mirror": mirror_query(job, host.settings, True),
                    },
                },
            }
            for host in self.machines
        ]


def _was_replaced(host: Host, situation: Situation) -> bool:
    """An adopted host stays in the inventory after its machine is deleted, and its address may go to another."""
    name = host.settings.node_name
    gone = any(name in pool.spec["adopt"] and name not in pool.listed for pool in situation.pools)
    return gone and host.facts.node_name != name
