"""Private to slipway.kube. How a running node differs from its configuration."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from .._decide.model import Json
from .._osc.apply import apply
from .._osc.document import merge
from . import boot, packages, settings_change


def compare(work: Json, sandbox: Sequence[Json]) -> Json:
    """Changes nothing. The work's `config` is valid, and merged."""
    osc = asdict(apply(merge([*sandbox, work["config"]]), check_mode=True, name="node"))
    return {
        "packages": packages.provide(work["programs"], work["cni_plugins"], True),
        "osc": {**osc, "since_boot": boot.changed_since()},
        "settings": settings_change.converge(work["settings"], check_mode=True) if work.get("settings") else {},
    }
