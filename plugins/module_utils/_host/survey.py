"""Private to slipway.kube. How a running node differs from its configuration."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from .._decide.model import Json
from .._osc.apply import apply, opened
from .._osc.document import merge
from . import boot, packages, settings_change


def compare(work: Json, sandbox: Sequence[Json], check_mode: bool) -> Json:
    """Changes nothing that the node runs. The work's `config` is valid, and merged."""
    document = merge([*sandbox, work["config"]])
    osc = asdict(apply(document, check_mode=True, name="node"))
    if not (osc["changed"] or check_mode):
        # The node runs this very document, so it is what a repair puts back.
        with opened("/", "node") as store:
            store.keep_document(document)
    return {
        "packages": packages.provide(work["programs"], work["cni_plugins"], True),
        "osc": {**osc, "since_boot": boot.changed_since()},
        "settings": settings_change.converge(work["settings"], check_mode=True) if work.get("settings") else {},
    }
