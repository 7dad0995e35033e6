"""Private to slipway.kube. Each job's planner, and what sets the jobs apart."""

from __future__ import annotations

from collections.abc import Callable

from .backup import plan_backup
from .bootstrap import plan_bootstrap
from .configure import plan_configure
from .defragment import plan_defragment
from .model import Plan, Situation
from .patch import plan_patch
from .remediate import plan_remediate
from .removal import plan_removal
from .renewal import plan_renewal
from .reset import plan_reset
from .restore import plan_restore
from .status import plan_status
from .upgrade import plan_upgrade

ROLLOUTS = ("upgrade", "configure", "patch")
# These must work while the API is down or takes no writes, so they lock the hosts too.
RECOVERIES = ("backup", "restore", "renew_certificates", "defragment")


def decide(job: str, situation: Situation, route_agent: str, export_to: str | None) -> Plan:
    planners: dict[str, Callable[[], Plan]] = {
        "bootstrap": lambda: plan_bootstrap(situation, route_agent, export_to),
        **dict.fromkeys(("upgrade", "plan"), lambda: plan_upgrade(situation, route_agent)),
        "configure": lambda: plan_configure(situation, route_agent),
        "remediate": lambda: plan_remediate(situation, route_agent),
        "status": lambda: plan_status(situation, route_agent),
        "restore": lambda: plan_restore(situation, route_agent),
        "patch": lambda: plan_patch(situation),
        "reset": lambda: plan_reset(situation),
        "remove_node": lambda: plan_removal(situation),
        "backup": lambda: plan_backup(situation),
        "renew_certificates": lambda: plan_renewal(situation),
        "defragment": lambda: plan_defragment(situation),
    }
    return planners[job]()
