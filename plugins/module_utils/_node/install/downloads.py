"""Private to slipway.kube. Fetches a node's binaries, and asks the new kubeadm what only it knows."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._model.places import RECORD
from ..._nodespec.artifacts import STORE
from ..._system.files import read_record, write_record
from ..kubeadm import kubeadm
from . import images, store

# With the releases, so that it goes with them.
_MISSED = f"{STORE}/missed.json"
_REST_SECONDS = 86400


def provide(
    downloads: Sequence[store.Download],
    named: Mapping[str, kubeadm.Documents],
    documents: kubeadm.Documents,
    check_mode: bool = False,
) -> Json:
    lacking = store.lacking([each for each in downloads if "optional" not in each])
    if lacking and not check_mode:
        store.prune(keep=downloads)
        store.stage(lacking)
    tools = [] if check_mode else [each for each in store.lacking(downloads) if "optional" in each and _is_wanted(each)]
    missed = list(filter(None, map(_try, tools)))
    config: dict[str, list[Json]] = {version: [] for version in named}
    for version in (each for each in named if os.path.exists(kubeadm.program(each))):
        if documents:
            kubeadm.validate(version, documents)
        if "adopted" in read_record(RECORD):
            continue
        containerd = {"sandboxImage": images.sandbox(version, named[version])}
        config[version].append({"spec": {"criConfig": {"name": "containerd", "containerd": containerd}}})
    return {"changed": bool(lacking) or len(missed) < len(tools), "sandbox_config": config, "missed": missed}


def _is_wanted(tool: store.Download) -> bool:
    """A mirror that does not answer must not slow every run down."""
    missed = read_record(_MISSED)
    resting = missed.get("url") == tool["url"] and time.time() - missed["time"] < _REST_SECONDS
    return not resting and not any(os.path.exists(f"{each}/{tool['name']}") for each in ("/usr/local/bin", "/usr/bin"))


def _try(tool: store.Download) -> str:
    """Returns a warning, if it fails."""
    try:
        store.stage([tool])
    except SlipwayError as error:
        write_record(_MISSED, {"url": tool["url"], "time": time.time()})
        return f"The node goes without a new {tool['name']}: {error}"
    store.drop_others(tool)
    return ""
