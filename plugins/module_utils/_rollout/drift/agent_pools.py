"""Private to slipway.kube. The controller's side of the node agents: what goes into each node's Secret, and when."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ..._base.json_data import Json, field_at
from ..._base.wording import listing
from ..._model.drift_check import OscChanges
from ..._model.facts import HostFacts
from ..._model.host import Host
from ..._model.levels import LEVELS, exceeds, worst
from ..._model.node_objects import is_our_cordon, is_ready, record_on
from ..._model.situation import Situation
from ..._model.steps.agents import (
    PublishToAgents,
    Release,
    ReleaseToAgents,
    RemoveAgentToken,
    RevokeAgentToken,
    WithdrawFromAgents,
)
from ..._model.steps.base import Step
from ..._nodespec.agent_config import host_files, pool_document, runs_agent, secret_name, with_hash, with_program
from ..._nodespec.agent_protocol import PROGRAM, REPORT, SLOTS, UNIT, config_of, node_secret, pack, uses_token
from ..._nodespec.disruption import level_of
from ..._osc.changes import changes
from ..._osc.schema import AGENT_CONFIG
from ..._osc.wanted import for_host

# A Secret holds 1 MiB, and two documents during a rollout. This is their length in base64.
_MAX_PACKED = 680_000


def report_of(situation: Situation, host: Host) -> Json:
    return record_on(situation.node(host), REPORT) if runs_agent(host) else {}


def as_reported(situation: Situation, host: Host) -> Host | None:
    """A host that SSH does not reach, with the facts that its agent has put on its Node."""
    report = report_of(situation, host)
    usable = report.get("format") == 1 and re.fullmatch(r"/[\w./+-]+", str(report.get("python")))
    if host.facts or not usable or not isinstance(report.get("record"), dict) or report.get("needs") not in LEVELS:
        return None
    return replace(host, facts=HostFacts(was_read=True, joined=True, record=report["record"], python=report["python"]))


class Pools:
    """`configs` has the documents of each host that the job configures."""

    def __init__(self, situation: Situation, configs: Mapping[str, list[Json]]) -> None:
        self._situation, self._offers = situation, situation.live.offers if situation.live else {}
        self._hosts = [host for host in situation.hosts if host.name in configs and runs_agent(host)]
        self._wanted = {host.name: pool_document(configs[host.name]) for host in self._hosts}
        # Only the API reaches these, and only through a Secret that their pool shares.
        self._token_users = [
            host
            for host in situation.hosts
            if not host.facts
            and uses_token(report := report_of(situation, host))
            and report.get("secret") == secret_name(host)
            and secret_name(host) in self._offers
        ]

    def hash_for(self, host: Host) -> str:
        return config_of(self._wanted[host.name])["hash"]

    def problems(self) -> Iterator[str]:
        yield from self._contested_hostnames()
        sizes: dict[tuple[str, frozenset[tuple[str, str]]], int] = {}
        large = []
        for host in self._hosts:
            document = for_host(self._wanted[host.name], self._hostname(host) or host.node_name)
            if (key := (self.hash_for(host), frozenset(host_files(document)))) not in sizes:
                sizes[key] = len(pack(document))
            large += [host.name] * (sizes[key] > _MAX_PACKED)
        if large:
            yield f"{listing(large)}'s configuration is over its Secret's limit of 500 kB compressed. Use imageRef."

    def _contested_hostnames(self) -> Iterator[str]:
        """A node says its own host name, and must not get another's files by saying that one's."""
        claims = defaultdict(set)
        for name, node in self._situation.live.nodes.items() if self._situation.live else ():
            claims[str(record_on(node, REPORT).get("hostname") or name).lower()].add(name)
        for host in (*self._hosts, *(host for host in self._token_users if host.name not in self._wanted)):
            hostname = (self._hostname(host) or "").lower()
            document = self._wanted.get(host.name) or self._applied(host)
            others = sorted(claims[hostname] - {host.node_name})
            if others and document and any(owner == hostname for owner, _path in host_files(document)):
                yield (
                    f"{host.name} has the same host name as {listing(others)}, {hostname}, so it is unclear whose the "
                    "files with that hostName are. Give each host a name of its own."
                )

    def foresee(self, host: Host) -> OscChanges:
        """What would change on a host that only its agent reaches, from the documents. The agent sees the real disk."""
        report = report_of(self._situation, host)
        found: OscChanges = {"files": [], "restarted": [], "stopped": []}
        if report.get("hash") != self.hash_for(host):
            wanted, hostname = self._wanted[host.name], str(report.get("hostname"))
            found["files"], found["restarted"] = changes(self._applied(host), wanted, hostname)
        return {**found, "files": sorted({*found["files"], *map(str, report.get("drift") or [])})}

    def opening(self, released: Sequence[Host] = ()) -> Iterator[Step]:
        """Makes what the agents need, without changing what they follow."""
        # The shared Secret is about to be emptied, and is the only record of what these nodes run.
        unrecorded = (host for host in self._token_users if "current" not in self._own(host))
        yield from self._offer("current", ((host, self._applied(host)) for host in unrecorded))
        lacking = (host for host in released if not self._holds(host, *SLOTS))
        yield from self._offer("next", ((host, self._wanted[host.name]) for host in lacking))

    def closing(self, promote: bool) -> Iterator[Step]:
        """Without `promote`, only a node that has no document gets one."""
        # A node that is not Ready is skipped, or proves nothing.
        proved = {self.hash_for(host) for host in self._hosts if is_ready(self._situation.node(host))}

        def is_due(host: Host) -> bool:
            own, node = self._own(host), self._situation.node(host)
            if "current" not in own and host.facts and (is_ready(node) or not node or not host.facts.joined):
                return True
            # Its old agent cannot catch up, and the next run must know what it has.
            if host in self._token_users and not is_ready(node):
                return False
            outdated = "next" in own or not self._holds(host, "current")
            return promote and outdated and self.hash_for(host) in proved

        yield from self._offer("current", ((host, self._wanted[host.name]) for host in self._hosts if is_due(host)))
        idle = [host.node_name for host in self._situation.selected if not runs_agent(host) and self._own(host)]
        if idle:
            yield WithdrawFromAgents(f"Remove the Secret of {listing(idle)}, without an agent", nodes=idle)
        yield from self._update_token_users()
        yield from self._retire_tokens()

    def _update_token_users(self) -> Iterator[Step]:
        """Those that the job does not configure get only the new program, if that takes no more than a restart."""
        updates = []
        for host in self._token_users:
            node, applied = self._situation.node(host) or {}, self._applied(host)
            usable = host.selected and is_ready(node) and not is_our_cordon(node) and as_reported(self._situation, host)
            if usable and applied and host.name not in self._wanted:
                level = level_of([PROGRAM, AGENT_CONFIG], [UNIT], config_of(applied)["rules"])
                if not exceeds(worst([level, report_of(self._situation, host)["needs"]]), "restart"):
                    updates.append((host, with_program(applied, self._situation.node_agent)))
        yield from self._offer("next", updates)
        for batch in filter(None, (updates[:1], updates[1:])):
            releases: dict[str, Release] = {
                host.node_name: {
                    "hash": config_of(document)["hash"],
                    "allow": "restart",
                    "timeout": host.settings.node_timeout,
                }
                for host, document in batch
            }
            title = f"Update the agent of {listing(releases)}"
            yield ReleaseToAgents(title, releases=releases, reboot_timeout=0)
        yield from self._offer("current", updates)

    def _retire_tokens(self) -> Iterator[Step]:
        for host in self._situation.selected:
            if host.facts.agent_token:
                yield RemoveAgentToken(f"Take the pool's token from {host.name}", host.name)
        for name, shared in sorted(self._offers.items()):
            users = [host for host in self._token_users if secret_name(host) == name]
            moving = any(host.selected and is_ready(self._situation.node(host)) for host in users)
            if "owner" not in shared and (moving or not users or not shared.keys().isdisjoint(SLOTS)):
                title = f"Purge the shared Secret {name}, and revoke its token once no agent needs it"
                yield RevokeAgentToken(title, secret=name, nodes=[h.node_name for h in users])

    def _hostname(self, host: Host) -> str | None:
        hostname = report_of(self._situation, host).get("hostname") if host.may_have_joined else None
        return hostname if isinstance(hostname, str) else None

    def _own(self, host: Host) -> Json:
        """Nothing if the Secret is that of an earlier Node of this name, since it is about to go with that."""
        own = self._offers.get(node_secret(host.node_name), {})
        lasts = host.may_have_joined and own.get("owner") == field_at(self._situation.node(host), "metadata.uid")
        return own if lasts else {}

    def _applied(self, host: Host) -> Json | None:
        """The document that the host's agent reports."""
        reported = report_of(self._situation, host).get("hash")
        known = [self._own(host), self._offers.get(secret_name(host), {})]
        if found := with_hash(known[0], reported) or with_hash(known[1], reported):
            return found
        # An upgrade brings the agent's program along, and publishes nothing.
        updated = (with_program(each["current"], self._situation.node_agent) for each in known if "current" in each)
        return next((document for document in updated if config_of(document)["hash"] == reported), None)

    def _holds(self, host: Host, *slots: str) -> bool:
        own, hostname = self._own(host), self._hostname(host)
        held = with_hash({slot: own[slot] for slot in slots if slot in own}, self.hash_for(host))
        # The host may have been renamed.
        return held is not None and (
            hostname is None or host_files(held) == host_files(for_host(self._wanted[host.name], hostname))
        )

    def _offer(self, slot: str, documents: Iterable[tuple[Host, Json | None]]) -> Iterator[Step]:
        """One step for all nodes that share a document. It gives each only its own files."""
        shared: dict[tuple[str, frozenset[tuple[str, str]]], tuple[Json, dict[str, str | None]]] = {}
        for host, document in documents:
            if document:
                key = config_of(document)["hash"], frozenset(host_files(document))
                shared.setdefault(key, (document, {}))[1][host.node_name] = self._hostname(host)
        for document, hostnames in shared.values():
            title = f"Publish the {slot} configuration for {listing(hostnames)}"
            yield PublishToAgents(title, slot=slot, document=document, hostnames=hostnames)
