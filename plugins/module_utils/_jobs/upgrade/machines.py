"""Private to slipway.kube. The steps of an upgrade that replace nodes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ..._base.versions import parse_version
from ..._base.wording import listing, with_verb
from ..._model import owners
from ..._model.cluster import Cluster
from ..._model.outline import Stage
from ..._model.owners import Owner
from ..._model.plan import Plan
from ..._model.refusals import coded
from ..._model.situation import Situation
from ..._model.steps.base import Step
from ..._model.steps.machines import Round
from ..._rollout.pool_machines import Census
from ..replace import deployments, karpenter, planner
from ..replace.pool_round import rounds_from


def owners_in(situation: Situation, live: Cluster) -> dict[str, Owner]:
    """The inventory says who is in a pool, whatever a Node's record still says."""
    found = {name: owner for name, node in live.nodes.items() if (owner := owners.controller_of(node))}
    for pool in situation.pools:
        found.update({each.name: Owner(owners.POOL, pool.name) for each in Census(situation, pool).machines})
    return found


class Replacements:
    """`early` has, by version, the steps for nodes that would leave the skew policy. `last` has all the others."""

    def __init__(self, situation: Situation, live: Cluster, outline: Sequence[Stage]) -> None:
        self.plan = Plan()
        self.early: dict[str, list[Step]] = defaultdict(list)
        self._deployed: set[str] = set()
        reached = [step["version"] for step in outline if step["action"] == "addons"]
        target = (reached or [planner.running_version(situation) or ""])[-1]
        for step in (each for each in outline if each["action"] == "replace" and each["version"] != target):
            self._add_early(situation, live, step)
        workers, drained = not situation.settings.control_plane_only, []
        if not situation.whole and (left := sorted(owners_in(situation, live))):
            self.plan.warnings.append(
                f"--limit leaves out part of the cluster, so {with_verb(left, 'is')} not replaced."
            )
        if workers and situation.whole:
            # Drift that is not ours is left to Karpenter, or to `replace`.
            karpenter.add_replacements(situation, live, parse_version(target), (), self.plan, drift=False)
            deployments.add_replacements(situation, live, {"": target}, parse_version(target), (), self.plan)
        for pool in (each for each in planner.selected_pools(situation) if each.serves or workers):
            drained += planner.add_pool(situation, pool, Round(pool.name, "roll", target), self.plan)
            if pool.serves and reached:
                self.plan.summary.append(
                    f"Pool {pool.name}: kubeadm first moves the control plane in place, since nothing else migrates "
                    "the cluster's configuration and add-ons."
                )
        planner.judge_drains(situation, drained, self.plan)
        self.last = self.plan.steps

    def _add_early(self, situation: Situation, live: Cluster, step: Stage) -> None:
        version, part = step["version"], Plan()
        if step["owner"] == owners.POOL:
            part.steps.append(rounds_from(Round(step["pool"], "roll", version, strict=True)))
        elif step["owner"] in (owners.CLUSTER_API, owners.OPENSHIFT) and version not in self._deployed:
            self._deployed.add(version)
            deployments.add_replacements(situation, live, {"": version}, parse_version(version), (), part)
        elif step["owner"] == owners.KARPENTER:
            part.refuse(
                "VersionSkew",
                f"{listing(step['nodes'])} would fall too far behind, and only its node class can choose a version. "
                f"Upgrade to {version} first, and run slipway.kube.replace.",
            )
        self.plan.problems += coded("OwnerCannotReplace", [*part.problems, *part.shortfalls])
        self.early[version] += part.steps
