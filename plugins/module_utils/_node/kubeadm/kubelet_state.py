"""Private to slipway.kube. Keeps the files that belong to the running kubelet's version, to go back to them together.

kubeadm rewrites the flags and configuration long before the kubelet is switched, and a new kubelet rewrites its
checkpoints in a form that the old one may not read.
"""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping, Sequence

from ..._base.versions import parse_version
from ..._nodespec.artifacts import folder
from ..._system.files import read_record, remove, write_atomically, write_record
from .. import systemd
from ..observe import installation
from ..osc import applied

SAVED = "/var/lib/slipway/kubelet.json"
_FOLDER = "/var/lib/kubelet"
_SETTINGS = ("config.yaml", "instance-config.yaml", "kubeadm-flags.env")
_CHECKPOINTS = (
    "cpu_manager_state",
    "memory_manager_state",
    "dra_manager_state",
    "pod_status_manager_state",
    "allocated_pods_state",
    "actuated_pods_state",
    "device-plugins/kubelet_internal_checkpoint",
)
Contents = Mapping[str, "str | None"]


def _path(name: str) -> str:
    return f"{(name in _CHECKPOINTS and installation.kubelet_flag('root-dir')) or _FOLDER}/{name}"


def _read(names: Sequence[str]) -> Contents:
    def content(path: str) -> str | None:
        if not os.path.exists(path):
            return None
        with open(path, "rb") as file:
            return base64.b64encode(file.read()).decode()

    return {name: content(_path(name)) for name in names}


def _write(contents: Contents) -> None:
    for name, content in contents.items():
        if content is None:
            remove(_path(name))
        else:
            write_atomically(_path(name), base64.b64decode(content), 0o600)


def _running() -> str:
    if installation.is_foreign():
        return os.path.realpath(f"{folder('kubelet', installation.version_of('kubelet') or '')}/kubelet")
    return os.path.realpath("/usr/local/bin/kubelet")


def before_migration() -> None:
    """Only the first of several migrations finds what the running kubelet started with."""
    saved = read_record(SAVED)
    # After a switch of the runtime alone the kubelet is the same one, but has started anew.
    if saved.get("kubelet") != _running() or (saved.get("restarted") and "migrated" not in saved):
        write_record(SAVED, {"kubelet": _running(), "settings": _read(_SETTINGS)})
    elif "migrated" in saved:
        _write(saved.pop("migrated"))
        saved.pop("restarted", None)
        write_record(SAVED, saved)


def before_switch(old_version: str, version: str) -> bool:
    """Whether an earlier switch was undone. Its migrated flags are then put back."""
    if _running() != os.path.realpath(f"{folder('kubelet', old_version)}/kubelet"):
        # An interrupted switch has saved what there was to save.
        return False
    undone = "migrated" in read_record(SAVED)
    before_migration()
    write_record(SAVED, {**read_record(SAVED), "checkpoints": _read(_CHECKPOINTS), "restarted": version == old_version})
    if parse_version(version).minor < parse_version(old_version).minor:
        # The node is drained, and its switch starts the older kubelet, which may not read these.
        systemd.systemctl("stop", "kubelet.service")
        _write(dict.fromkeys(_CHECKPOINTS))
    return undone


def restore() -> None:
    """Leaves the kubelet stopped. `start_if_back` starts it, or else the old OperatingSystemConfig."""
    saved = read_record(SAVED)
    if "checkpoints" in saved:
        systemd.systemctl("stop", "kubelet.service")
        write_record(SAVED, {"migrated": _read(_SETTINGS), **saved})
        _write({**saved["settings"], **saved["checkpoints"]})


def start_if_back(old: Mapping[str, str]) -> bool:
    """A failed apply undoes itself, the inventory's drift too, which the old document would bring in again."""
    if applied.versions() != old:
        return False
    systemd.systemctl("start", "kubelet.service")
    return True
