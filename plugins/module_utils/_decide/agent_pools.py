"""Private to slipway.kube. The controller's side of the node agents: their pools' Secrets, and their tokens."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from .._osc.changes import changes
from . import steps
from .agent_config import pool_document, runs_agent, secret_name
from .agent_protocol import REPORT, config_of, pack
from .disruption import LEVELS
from .model import Host, Json, Situation, is_ready, listing, record_on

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
    return replace(host, facts={"record": report["record"], "python": report["python"]})


class Pools:
    """`configs` has the documents of each host that is to run an agent."""

    def __init__(self, situation: Situation, configs: Mapping[str, list[Json]]) -> None:
        self._situation, self._offers = situation, situation.live.offers if situation.live else {}
        self._hosts = [host for host in situation.hosts if host.name in configs and runs_agent(host)]
        self._wanted = {host.name: pool_document(configs[host.name]) for host in self._hosts}
        self._first = {secret_name(host): host for host in reversed(self._hosts)}

    def hash_for(self, host: Host) -> str:
        return config_of(self._wanted[host.name])["hash"]

    def problems(self) -> Iterator[str]:
        for name, first in self._first.items():
            same_pool = (host for host in self._hosts if secret_name(host) == name)
            if unlike := [host.name for host in same_pool if self.hash_for(host) != self.hash_for(first)]:
                yield (
                    f"The agents of a pool share one configuration, but {first.name}'s differs from that of "
                    f"{listing(unlike)}. Use hostName for a single host's files, or set another slipway_pool."
                )
            if len(pack(self._wanted[first.name])) > _MAX_PACKED:
                yield f"{first.name}'s configuration is over its Secret's limit of 500 kB compressed. Use imageRef."

    def survey(self, host: Host) -> Json:
        """What would change on a host that only its agent reaches, from the documents. The agent sees the real disk."""
        report, offers = report_of(self._situation, host), self._offers.get(secret_name(host), {})
        found: Json = {"files": [], "restarted": [], "stopped": []}
        if report.get("hash") != self.hash_for(host):
            known = (offers.get(slot) for slot in ("current", "next"))
            applied = next(
                (document for document in known if config_of(document).get("hash") == report.get("hash")), None
            )
            found["files"], found["restarted"] = changes(applied, self._wanted[host.name], str(report.get("hostname")))
        return {**found, "files": sorted({*found["files"], *map(str, report.get("drift") or [])})}

    def opening(self, released: Sequence[Host] = ()) -> Iterator[Json]:
        """Makes what the agents need, without changing what they follow."""
        for name, first in self._first.items():
            needed = any(secret_name(host) == name for host in released)
            if not self._offers.get(name, {}).get("token") or (needed and not self._holds(name, "current", "next")):
                yield self._offer(name, first, "next" if needed else None)
        for host in self._situation.selected:
            token, name = host.facts.get("agent_token"), secret_name(host)
            if host.name in self._wanted and host.facts:
                if not token or token != self._offers.get(name, {}).get("token"):
                    yield steps.on_host("enrol", f"Give {host.name} its agent's token", host, secret=name)
            elif token and not runs_agent(host):
                yield steps.on_host("enrol", f"Take the agent's token from {host.name}", host, secret=None)

    def closing(self, promote: bool) -> Iterator[Json]:
        """Without `promote`, only a new pool gets its document."""
        for name, first in self._first.items():
            offers = self._offers.get(name, {})
            # A node that is not Ready is skipped, or proves nothing.
            tried = any(secret_name(host) == name and is_ready(self._situation.node(host)) for host in self._hosts)
            outdated = "next" in offers or not self._holds(name, "current")
            if "current" not in offers or (promote and tried and outdated):
                yield self._offer(name, first, "current")
        used = {secret_name(host) for host in self._situation.hosts if runs_agent(host)}
        used |= {
            str(report_of(self._situation, host).get("secret")) for host in self._situation.hosts if not host.facts
        }
        for name in sorted(self._offers.keys() - used) if promote else ():
            yield steps.in_cluster("withdraw", f"Remove the Secret {name}, which no agent reads", secret=name)

    def _holds(self, name: str, *slots: str) -> bool:
        hashes = (config_of(self._offers.get(name, {}).get(slot)).get("hash") for slot in slots)
        return self.hash_for(self._first[name]) in hashes

    def _offer(self, name: str, host: Host, slot: str | None) -> Json:
        title = (
            f"Publish the {slot} configuration in the Secret {name}"
            if slot
            else f"Make the Secret {name} and its token"
        )
        documents = {slot: self._wanted[host.name]} if slot else {}
        return steps.in_cluster("offer", title, secret=name, documents=documents)
