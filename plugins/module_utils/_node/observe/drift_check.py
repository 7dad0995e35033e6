"""Private to slipway.kube. How a running node differs from its configuration."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import asdict

from ..._base.errors import SlipwayError
from ..._base.json_data import Json, field_at
from ..._osc.document import merge
from ..install import images, packages, registry
from ..kubeadm import kubeadm, settings_change
from ..os import boot, kernel
from ..osc import encryption_guard
from ..osc.apply import Change, opened
from ..osc.named_files import View

# With its registry and a tag, as a registry can be asked for it.
_TAGGED = re.compile(r"[^/]+[.:][^/]+/[^@:]+:[^@:/]+")


def compare(work: Json, sandbox: Sequence[Json], check_mode: bool) -> Json:
    """Changes nothing that the node runs. The work's `config` is valid, and merged."""
    document = merge([*sandbox, work["config"]])
    with opened("/", "node", check_mode=True) as store:
        change = Change(document, store)
        osc = asdict(change.predict())
    if osc["changed"]:
        kernel.refuse_unknown(work["kernel"])
    if osc["changed"] and (own := _containerd(work["config"])).get("sandboxImage"):
        _check_sandbox_image(own)
    if not (osc["changed"] or check_mode):
        # The node runs this very document, so it is what a repair puts back.
        with opened("/", "node") as store:
            store.keep_document(document)
    wanted, last, settings = work.get("settings"), change.view, {}
    if wanted:
        found = settings_change.compare(wanted, change.view)
        last, settings = found.view, found.result()
        if wanted["names_dns_image"]:
            named = kubeadm.images(wanted["version"], wanted["documents"])
            settings["dns_image"] = next((each for each in named if "/coredns:" in each), "")
        if not check_mode:
            found.note_if_settled()
    return {
        "packages": packages.provide(work["programs"], work["cni_plugins"], True),
        "osc": {**osc, "since_boot": boot.changed_since()},
        "settings": settings,
        # Now, with the new files, and with the new flags too. They are names and digests.
        "encryption": [encryption_guard.keys_in(view) for view in (View(change.disk), change.view, last)],
    }


def _containerd(document: Json) -> Json:
    return field_at(document, "spec.criConfig.containerd") or {}


def _check_sandbox_image(containerd: Json) -> None:
    """Without it the node would be Ready, and start no pod."""
    image = containerd["sandboxImage"]
    mirrors = {
        each["upstream"]: [
            *(host["url"] for host in each.get("hosts") or ()),
            *filter(None, [each.get("server")]),
        ]
        for each in containerd.get("registries") or ()
    }
    if _TAGGED.fullmatch(image) and images.absent([image]) and registry.is_missing(image, mirrors):
        raise SlipwayError(f"no registry has {image}, so no pod could start. Correct the configuration's sandboxImage.")
