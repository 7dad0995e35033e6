"""Private to slipway.kube. The facts that only an upgrade needs."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from ..._base.errors import SlipwayError
from ..._kube import removals
from ..._model.facts import Applied, HostFacts
from ..._model.places import KUBELET_CONFIG
from ..._model.sources import Sources
from ..._system.commands import run, which
from ..._system.files import read_text
from ..control_plane import control_plane, trial, trial_pods
from ..kubeadm import kubeadm, patches
from ..os import runtime_packages
from ..osc import applied, encryption_guard
from ..osc.disk import Disk
from ..osc.named_files import View
from . import installation


def add_to(facts: HostFacts, sources: Sources) -> HostFacts:
    components, folder = facts.components, facts.patches
    serving = "kube-apiserver" in components and not components["kube-apiserver"]["error"]
    has_containerd = installation.runtime() == "containerd" and which("containerd")
    runtime = re.search(r" v?(\d+\.\d+\.\d+)", run(["containerd", "--version"]).stdout) if has_containerd else None
    # A worker has no static pod to prove a folder by, and needs none: its kubelet's settings are kept as they are.
    found = patches.explain(folder, sources) if serving and installation.is_foreign() else patches.Explanation(None, [])
    view = View(Disk("/"))
    return replace(
        facts,
        applied=None if installation.is_foreign() else _applied(),
        kubelet_flags={path: _flags(path) for path in installation.flag_files()},
        kubelet_gates={path: gates for path in installation.flag_files() if (gates := _gates(path))},
        containerd_version=runtime[1] if runtime else None,
        edited_manifests=kubeadm.edited_manifests() if os.path.exists(kubeadm.CHECKSUMS) else found.unexplained,
        unexplained_manifests=found.unexplained,
        # While the API server is down, the folder cannot be proved, and what the last try used is better than none.
        patches=patches.last_used() if components and not serving else found.folder,
        unreadable_after_restart=encryption_guard.problems(view, view) if serving else [],
        kubelet_config=read_text(KUBELET_CONFIG) if installation.kubelet_config() == KUBELET_CONFIG else None,
        removed_apis=control_plane.removed_apis() if serving else {},
        alpha_features=trial.alpha_features() if serving else [],
        untriable=trial_pods.unchangeable() if components else [],
    )


def add_runtime_updates(facts: HostFacts) -> HostFacts:
    if not facts.record or facts.record["runtime_source"] != "distribution":
        return facts
    try:
        return replace(facts, runtime_updates=runtime_packages.pending())
    except SlipwayError as error:
        return replace(facts, runtime_updates_error=" ".join(str(error).split())[-300:])


def _applied() -> Applied | None:
    """An apply would name the fault."""
    try:
        return applied.describe()
    except (SlipwayError, OSError):
        return None


def _flags(path: str) -> list[str]:
    """Names only: a value may be a secret."""
    return re.findall(r"(?<![\w-])--([a-z][a-z0-9-]*)", installation.uncommented(path))


def _gates(path: str) -> dict[str, bool]:
    values = re.findall(r"""--feature-gates[= ]+["']?([\w:=,]+)""", installation.uncommented(path))
    return removals.gates_in(",".join(values))
