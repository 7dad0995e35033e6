"""Private to slipway.kube. Fetches a node's binaries, and asks the new kubeadm what only it knows."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from ..._base.json_data import Json
from ..._model.places import RECORD
from ..._system.files import read_record
from ..kubeadm import kubeadm
from . import images, store


def provide(
    downloads: Sequence[store.Download],
    named: Mapping[str, kubeadm.Documents],
    documents: kubeadm.Documents,
    check_mode: bool = False,
) -> Json:
    lacking = store.lacking(downloads)
    if lacking and not check_mode:
        store.prune(keep=downloads)
        store.stage(lacking)
    config: dict[str, list[Json]] = {version: [] for version in named}
    for version in (each for each in named if os.path.exists(kubeadm.program(each))):
        if documents:
            kubeadm.validate(version, documents)
        if "adopted" in read_record(RECORD):
            continue
        containerd = {"sandboxImage": images.sandbox(version, named[version])}
        config[version].append({"spec": {"criConfig": {"name": "containerd", "containerd": containerd}}})
    return {"changed": bool(lacking), "sandbox_config": config}
