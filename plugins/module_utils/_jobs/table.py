"""Private to slipway.kube. Every job: its planner, and what sets it apart."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from .._model.job import Job, Reads
from .adopt.planner import plan_adopt
from .backup import plan_backup
from .configure import plan_configure
from .defragment import plan_defragment
from .drain import plan_drain, plan_uncordon
from .patch import plan_patch
from .reboot import plan_reboot
from .remediate import plan_remediate
from .remove_node import plan_removal
from .renew_certificates import plan_renewal
from .replace.planner import plan_replace, plan_scaled_bootstrap
from .reset import plan_reset
from .restore import plan_restore
from .rollback.planner import plan_rollback
from .rotate.planner import plan_rotate
from .status import plan_status
from .upgrade.planner import plan_upgrade

_STORED = Reads.CONFIGURATION | Reads.SETTINGS
_ROLLING = Reads.CONFIGURATION | Reads.GATES | Reads.OWED_HOOKS
_REPLACING = _STORED | Reads.WORKLOADS | Reads.VOLUMES_OF_MACHINES
# What each round of a machine pool reads, in whichever job.
POOL_ROUND = _REPLACING | Reads.REPAIR_HISTORIES | Reads.JOIN_TOKENS | Reads.MACHINE_TOKENS

_UPGRADE = Job(
    "upgrade",
    "upgrade",
    plan_upgrade,
    _ROLLING | _REPLACING | Reads.ADDON_EDITS | Reads.LAST_UPGRADE | Reads.OWNERS | Reads.MACHINE_TOKENS | Reads.RUNS,
    rolls=True,
    awaits_its_batch=True,
    makes_certificates=True,
    needs="nothing",
    in_place=True,
    tends_pools=True,
    downloads="upgrade",
    approves=True,
    needs_one_ca=True,
)
_ALL = (
    Job(
        "bootstrap",
        "bootstrap",
        plan_scaled_bootstrap,
        _STORED
        | Reads.ADDON_OBJECTS
        | Reads.AGENT_DOCUMENTS
        | Reads.JOIN_TOKENS
        | Reads.OWED_HOOKS
        | Reads.MACHINE_TOKENS
        | Reads.VOLUMES_OF_MACHINES,
        creates=True,
        makes_tokens=True,
        needs="pools",
        in_place=True,
        leaves_machines="all",
        tends_pools=True,
        downloads="install",
        approves=True,
    ),
    Job(
        "adopt",
        "adoption",
        plan_adopt,
        _STORED,
        adopts=True,
        needs_no_trial=True,
        control_plane_only="refused",
        in_place=True,
        leaves_machines="all",
    ),
    _UPGRADE,
    replace(
        _UPGRADE,
        name="plan",
        plan=partial(plan_upgrade, acting=False),
        reads=_UPGRADE.reads & ~(Reads.OWED_HOOKS | Reads.MACHINE_TOKENS),
        changes=False,
        previews="upgrade",
        rolls=False,
    ),
    Job(
        "rollback",
        "rollback",
        plan_rollback,
        _ROLLING | _STORED | Reads.WORKLOADS | Reads.ADDON_EDITS | Reads.LAST_UPGRADE,
        rolls=True,
        recovers=True,
        expects_outage=True,
        makes_certificates=True,
        control_plane_only="narrows",
        in_place=True,
        downloads="rollback",
        approves=True,
        needs_one_ca=True,
    ),
    Job(
        "configure",
        "configuration",
        plan_configure,
        _ROLLING
        | _STORED
        | Reads.ADDON_OBJECTS
        | Reads.AGENT_DOCUMENTS
        | Reads.SYSTEM_ADDONS
        | Reads.WORKLOADS_AFTER_DRIFT_CHECK,
        rolls=True,
        awaits_its_batch=True,
        control_plane_only="narrows",
        in_place=True,
        # Only this job can give the control plane new settings, so it works on its machines too.
        leaves_machines="workers",
        approves=True,
        needs_one_ca=True,
    ),
    Job(
        "patch",
        "patching",
        plan_patch,
        _ROLLING | Reads.WORKLOADS_AFTER_DRIFT_CHECK,
        rolls=True,
        awaits_its_batch=True,
        control_plane_only="narrows",
        in_place=True,
        leaves_machines="all",
    ),
    Job(
        "reboot",
        "reboot",
        plan_reboot,
        _ROLLING | Reads.WORKLOADS | Reads.REBOOTS,
        rolls=True,
        awaits_its_batch=True,
        control_plane_only="narrows",
        in_place=True,
    ),
    Job("drain", "drain", plan_drain, Reads.CONFIGURATION | Reads.WORKLOADS, urgent=True),
    Job("uncordon", "uncordoning", plan_uncordon),
    Job(
        "replace",
        "replacement",
        plan_replace,
        _ROLLING | _REPLACING | Reads.OWNERS | Reads.MACHINE_TOKENS,
        rolls=True,
        makes_certificates=True,
        disposes_of_nodes=True,
        control_plane_only="refused",
        needs="nothing",
        tends_pools=True,
        approves=True,
    ),
    Job(
        "remediate",
        "remediation",
        plan_remediate,
        Reads.CONFIGURATION | Reads.HEALTH_CHECKS | Reads.REPAIR_HISTORIES,
        urgent=True,
        repairs=True,
        approves=True,
        makes_tokens=True,
        needs="nothing",
        in_place=True,
    ),
    Job(
        "status",
        "status",
        plan_status,
        Reads.DRIFT_IF_ALLOWED | Reads.SYSTEM_ADDONS | Reads.RUNS,
        changes=False,
        needs="nothing",
        tends_pools=True,
        needed_documents=(),
    ),
    Job(
        "reset",
        "reset",
        plan_reset,
        Reads.WORKLOADS | Reads.VOLUMES,
        urgent=True,
        erases="selected",
        control_plane_only="refused",
        needs="pools",
        in_place=True,
    ),
    Job(
        "remove_node",
        "node removal",
        plan_removal,
        Reads.CONFIGURATION | Reads.WORKLOADS | Reads.VOLUMES,
        urgent=True,
        erases="named",
        disposes_of_nodes=True,
    ),
    # A backup has kubeadm's patches.
    Job("backup", "backup", plan_backup, _STORED, recovers=True, backs_up=True, needed_documents=("kubeadm_config",)),
    Job(
        "restore",
        "restore",
        plan_restore,
        urgent=True,
        recovers=True,
        expects_outage=True,
        restores=True,
        approves=True,
        makes_certificates=True,
    ),
    Job(
        "renew_certificates",
        "certificate renewal",
        plan_renewal,
        Reads.CONFIGURATION | Reads.JOIN_TOKENS,
        urgent=True,
        recovers=True,
        expects_outage=True,
        makes_tokens=True,
        makes_certificates=True,
        approves=True,
        needs_one_ca=True,
    ),
    Job(
        "rotate",
        "rotation",
        plan_rotate,
        _ROLLING | _STORED | Reads.WORKLOADS | Reads.ROTATION,
        rolls=True,
        rotates=True,
        needs_no_trial=True,
        approves=True,
        makes_certificates=True,
        control_plane_only="refused",
    ),
    Job("defragment", "defragmentation", plan_defragment, urgent=True, recovers=True),
)
JOBS = {job.name: job for job in _ALL}
