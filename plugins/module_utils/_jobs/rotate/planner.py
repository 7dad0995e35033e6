"""Private to slipway.kube. Plans `rotate`. All keys take the same way, and those of one run take it together.

1. Every control-plane host gets the new keys, and then accepts them beside the old.
2. Only then does any sign or encrypt with them.
3. What has the old ones is replaced: stored objects, pods, the kubelets' certificates, and last the control plane's.
4. The old ones are dropped, once every node has been seen without them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._base.wording import by_message, listing
from ..._kube import membership
from ..._kube.rotation_state import under_way
from ..._model.cluster import Cluster
from ..._model.host import Host
from ..._model.plan import Plan
from ..._model.refusals import coded
from ..._model.rotation import Stage
from ..._model.situation import Situation
from ..._model.steps.base import Step
from ..._model.steps.rotation import (
    AdvanceRotation,
    AwaitNewPods,
    ForgetRotation,
    MakeKeys,
    MarkNewPods,
    PublishBundle,
    RewriteStored,
    StageKeys,
)
from ..._rollout import maintenance, rollout, sequence, steps
from .. import backup, backup_files
from ..renew_certificates import certificate_settings
from . import checks
from .nodes import NodePass

_TITLES = {
    Stage.TRUSTING: "Accept the new keys on {}",
    Stage.SIGNING: "Use the new keys on {}",
    Stage.REISSUED: "Reissue the certificates of {}",
    Stage.DROPPED: "Drop the old keys on {}",
}
_WORDS = {
    "encryption_key": "the encryption key",
    "service_account_key": "the service accounts' key",
    "ca": "the CAs of the cluster, etcd and the front proxy",
}
_TEN_YEARS = "87600h"


def plan_rotate(situation: Situation) -> Plan:
    if not situation.live and (stopped := list(_half_done(situation))):
        again = "The API was down, so only the step that had been cut short was finished. Run rotate again."
        return Plan(steps=[*stopped], host_locks=[step.host for step in stopped], shortfalls=[again])
    plan, kinds = Plan(problems=maintenance.refusals(situation)), situation.settings.rotate
    if situation.live:
        plan.problems += coded("NotRotatable", checks.problems(situation, servers_of(situation), kinds))
    if situation.live and not plan.problems:
        Rotating(situation, situation.live, kinds, plan).add_steps()
    return plan


def _half_done(situation: Situation) -> Iterator[AdvanceRotation]:
    for host in situation.control_planes:
        record = host.facts.rotation
        if host.selected and record and record["begun"] > record["stage"] and membership.unhealthy_components(host):
            yield _advance(situation, host, Stage(record["begun"]))


def _advance(situation: Situation, host: Host, stage: Stage) -> AdvanceRotation:
    title = _TITLES[stage].format(host.name)
    return AdvanceRotation(title, host.name, int(stage), certificate_settings(situation), host.settings.node_timeout)


def servers_of(situation: Situation) -> list[Host]:
    return [host for host in membership.members_of(situation) if host.control_plane]


class Rotating:
    def __init__(self, situation: Situation, live: Cluster, kinds: Sequence[str], plan: Plan) -> None:
        self._situation, self._live, self._kinds, self._plan = situation, live, list(kinds), plan
        self._servers = servers_of(situation)
        self._running = under_way(self._servers)
        newest = max(generation for host in self._servers for generation in (0, *host.facts.trusted_cas))
        self._id = self._running.get("id") or max(int(situation.now.timestamp()), newest + 1)
        self._timeout = situation.settings.node_timeout

    def _reached(self, host: Host) -> int:
        """A host forgets a rotation only once all have dropped the old keys."""
        return (host.facts.rotation or {}).get("stage", Stage.DROPPED) if self._running else Stage.STAGED

    def _has_begun(self, stage: Stage) -> bool:
        return bool(self._running) and any(
            (host.facts.rotation or {}).get("begun", Stage.DROPPED) >= stage for host in self._servers
        )

    def add_steps(self) -> None:
        plan, of_ca = self._plan, "ca" in self._kinds
        plan.summary.append(
            f"{'Finish replacing' if self._running else 'Replace'} {listing(_WORDS[kind] for kind in self._kinds)}."
        )
        plan.warnings += self._warnings()
        plan.steps += [
            *(() if self._running else self._staging()),
            *self._stage(Stage.TRUSTING),
            *self._stage(Stage.SIGNING),
        ]
        nodes = NodePass(
            self._situation,
            self._live,
            self._id,
            self._id if of_ca else None,
            of_ca and self._has_begun(Stage.REISSUED),
        )
        if not self._has_begun(Stage.DROPPED) and not self._replace_what_has_the_old(nodes):
            return
        plan.steps += self._stage(Stage.DROPPED)
        if of_ca:
            plan.steps += [*self._publishing(), *nodes.drop_old_ca()]
            if self._waits_for(nodes.unreached(), "it still trusts the old CA"):
                return
        plan.steps += [MarkNewPods("Remove the rotation's record", None)] * (self._kinds != ["encryption_key"])
        plan.steps += [ForgetRotation(f"Erase the old keys on {host.name}", host.name) for host in self._servers]

    def _replace_what_has_the_old(self, nodes: NodePass) -> bool:
        """Whether that leaves nothing which needs them."""
        plan, of_ca = self._plan, "ca" in self._kinds
        if "encryption_key" in self._kinds:
            plan.steps.append(RewriteStored("Store everything again, with the new key", self._servers[0].name))
        if self._kinds == ["encryption_key"]:
            return True
        plan.steps += [*(self._publishing() if of_ca else ()), MarkNewPods("Record which pods are new", self._id)]
        nodes.replace_pods(plan)
        if self._waits_for(nodes.serving_unreached, "the API servers would shut it out"):
            return False
        if not nodes.left:
            plan.steps.append(AwaitNewPods("Check that no pod has the old keys", self._timeout))
        plan.steps += self._stage(Stage.REISSUED) if of_ca else ()
        plan.steps += [steps.credentials(self._servers[0])] * of_ca
        return not self._waits_for(
            [*nodes.left, *(each for each in nodes.unreached() if of_ca and each not in nodes.left)],
            "the old keys stay",
        )

    def _waits_for(self, hosts: Sequence[Host], consequence: str) -> bool:
        way_out = "Bring it back or remove it, and run rotate again."
        self._plan.shortfalls += by_message(
            (host.name, f"is down or out of reach, so {consequence}. {way_out}") for host in hosts
        )
        return bool(hosts)

    def _staging(self) -> Iterator[Step]:
        stored = self._live.configuration
        snapshot, _way_back = backup.before_change(self._situation, self._servers[0], backup_files.ROTATION)
        self._plan.warnings.append(
            f"The backup from before goes to {snapshot.path} on {snapshot.host}. It has the old keys and every Secret, "
            "so delete it once you need no way back."
        )
        yield snapshot
        algorithm, lifetime = (
            stored.get("encryptionAlgorithm") or "RSA-2048",
            stored.get("caCertificateValidityPeriod") or _TEN_YEARS,
        )
        yield MakeKeys("Make the new keys", self._kinds, self._servers[0].facts.ca or "", self._id, algorithm, lifetime)
        yield from (
            StageKeys(f"Give {host.name} the new keys", host.name, self._kinds, self._id) for host in self._servers
        )

    def _stage(self, stage: Stage) -> Iterator[Step]:
        """A host on which an earlier run stopped goes first, since it may serve nobody."""
        due = [host for host in self._servers if self._reached(host) < stage]
        due.sort(key=lambda host: (host.facts.rotation or {}).get("begun") != stage)
        for host in due:
            title = (advance := _advance(self._situation, host, stage)).title
            acts = [*steps.check_quorum_without(host, self._servers, title), advance]
            yield from rollout.take([sequence.Batch(title, host.settings, [host.node_name], acts, changed=[])])

    def _publishing(self) -> Iterator[Step]:
        yield steps.credentials(self._servers[0])
        yield PublishBundle("Publish the CAs", self._situation.settings.kubeconfig, self._timeout)

    def _warnings(self) -> Iterator[str]:
        if len(self._servers) == 1:
            yield f"The API is away for some seconds each time that {self._servers[0].name} restarts it."
        if "service_account_key" in self._kinds and (tokens := self._live.long_lived_tokens):
            yield f"These long-lived tokens will stop working. Make each Secret anew: {listing(tokens, 100)}."
        if "ca" in self._kinds:
            yield "Copies of admin.conf, and all other certificates from the old CA, will stop working."
        if self._kinds != ["encryption_key"]:
            yield "Take a backup afterwards. On fresh control-plane hosts, an earlier one brings the old keys back."
