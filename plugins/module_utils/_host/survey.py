"""Private to slipway.kube. How a running node differs from its configuration."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from .._decide.model import Json
from .._osc import encryption_guard
from .._osc.apply import Change, opened
from .._osc.document import merge
from .._osc.named_files import View
from . import boot, packages, settings_change


def compare(work: Json, sandbox: Sequence[Json], check_mode: bool) -> Json:
    """Changes nothing that the node runs. The work's `config` is valid, and merged."""
    document = merge([*sandbox, work["config"]])
    with opened("/", "node", check_mode=True) as store:
        change = Change(document, store)
        osc = asdict(change.predict())
    if not (osc["changed"] or check_mode):
        # The node runs this very document, so it is what a repair puts back.
        with opened("/", "node") as store:
            store.keep_document(document)
    wanted, last, settings = work.get("settings"), change.view, {}
    if wanted:
        found = settings_change.compare(wanted, change.view)
        last, settings = found.view, found.result()
        if not check_mode:
            found.note_if_settled()
    return {
        "packages": packages.provide(work["programs"], work["cni_plugins"], True),
        "osc": {**osc, "since_boot": boot.changed_since()},
        "settings": settings,
        # Now, with the new files, and with the new flags too. They are names and digests.
        "encryption": [encryption_guard.keys_in(view) for view in (View(change.disk), change.view, last)],
    }
