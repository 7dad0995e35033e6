"""Private to slipway.kube. Gives a running node the files of one that we built, with the meaning of its old ones.

Nothing restarts: a new kubelet would report every pod as not Ready for a moment. After each write the kubelet would
still start as it runs now. The node's record comes last, so a run that is cut short does it all again.
"""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence

from ..._base.json_data import Json
from ..._model.adoption import Rehearsal, Takeover
from ..._model.places import ADOPTION, KUBELET_CONFIG, RECORD
from ..._nodespec.artifacts import STORE
from ..._osc.unit_rules import FOLDER, KUBELET
from ..._system.files import link_atomically, locked, read_text, remove, write_atomically, write_record
from .. import systemd
from ..kubeadm import kubeadm, kubelet_edits, settings_files
from ..osc.apply import Change, opened
from .services import keep_copy
from .survey import is_our_patch

LOCK = "/run/slipway/adoption.lock"
# What the old unit said beyond how to start the kubelet.
OLD_UNIT = f"{FOLDER}/{KUBELET}.d/05-before-adoption.conf"
_HEADER = "# slipway.kube has taken the kubelet's command out of this file. Its flags are in kubeadm-flags.env.\n"
_COMMAND = r"(?m)^[ \t]*ExecStart[ \t]*=(?:.*\\\n)*.*\n?"
_ONLY_FLAGS = re.compile(r"(?!KUBELET_EXTRA_ARGS)(KUBE\w*|DOCKER_SOCKET|PATH)")


def take_over(takeover: Takeover) -> bool:
    with locked(LOCK):
        if os.path.exists(RECORD):
            return False
        rehearsal, document = takeover["rehearsal"], takeover["document"]
        _write_patches(rehearsal)
        overruled = _write_kubelet_files(takeover)
        written = settings_files.static_pods(rehearsal["version"], rehearsal["documents"]) if _serves() else {}
        alike = {path: settings_files.digest(text, read_text(path) or "") for path, text in written.items()}
        write_record(ADOPTION, {"overruled": overruled, "alike": alike})
        if written:
            kubeadm.record_manifests(written)
            write_record(kubeadm.FINISHED, {"command": "adopt", "version": rehearsal["version"]})
        _keep_old_unit(document)
        spec = {key: value for key, value in document["spec"].items() if key != "criConfig"}
        _apply({**document, "spec": {**spec, "files": [file for file in spec["files"] if file["path"] != RECORD]}})
        _silence_drop_ins()
        _apply(document)
    return True


def _serves() -> bool:
    return os.path.exists("/etc/kubernetes/manifests/kube-apiserver.yaml")


def _write_patches(rehearsal: Rehearsal) -> None:
    if folder := rehearsal["documents"][0].get("patches", {}).get("directory"):
        for path in filter(is_our_patch, glob.glob(f"{glob.escape(folder)}/*")):
            remove(path)
        for name, text in rehearsal["patches"].items():
            write_atomically(f"{folder}/{name}", text.encode(), 0o600)


def _write_kubelet_files(takeover: Takeover) -> dict[str, str]:
    """Returns the cluster's settings that this node has otherwise."""
    rehearsal, own = takeover["rehearsal"], takeover["kubelet_config"]
    new = kubeadm.rehearse(rehearsal["version"], ["kubelet-start"], rehearsal["documents"])["config.yaml"].decode()
    overruled = kubelet_edits.overruled_by(own, new)
    merged = kubelet_edits.merge(new, own, takeover["shared_settings"], overruled)
    flags = f'KUBELET_KUBEADM_ARGS="{" ".join(takeover["kubelet_flags"])}"\n'
    for path, text in ((KUBELET_CONFIG, merged.text), (kubeadm.FLAGS, flags)):
        keep_copy(path)
        write_atomically(path, text.encode(), 0o644)
    kubelet_edits.note_given(merged.given)
    remove(kubeadm.ACCEPTED_FLAGS)
    return overruled


def _keep_old_unit(document: Json) -> None:
    path = systemd.show([KUBELET], ["FragmentPath"])[KUBELET]["FragmentPath"]
    ours = next(unit["content"] for unit in document["spec"]["units"] if unit["name"] == KUBELET)
    if (text := read_text(path) or "") != ours:
        keep_copy(path)
        rest = re.sub(r"(?ms)^\[Install\].*?(?=^\[|\Z)", "", _without_command(text))
        lines = [
            line
            for line in rest.splitlines()
            if line.strip() and not re.match("#|Description|Documentation|Restart|Start", line)
        ]
        if any("=" in line for line in lines):
            write_atomically(OLD_UNIT, (_HEADER + "".join(f"{line}\n" for line in lines)).encode(), 0o600)


def _without_command(unit: str) -> str:
    """And without the files of variables that only fed it, whose flags would pass for the kubelet's."""

    def unless_idle(line: re.Match[str]) -> str:
        names = re.findall(r"(?m)^(\w+)=", read_text(line[1]) or "")
        return "" if names and all(map(_ONLY_FLAGS.fullmatch, names)) else line[0]

    return re.sub(r"(?m)^EnvironmentFile=-?(\S+)\n?", unless_idle, re.sub(_COMMAND, "", unit))


def _silence_drop_ins() -> None:
    """One of the same name in /etc takes the place of a package's."""
    for path in systemd.show([KUBELET], ["DropInPaths"])[KUBELET]["DropInPaths"].split():
        if re.search(_COMMAND, text := read_text(path) or ""):
            keep_copy(path)
            rest = _HEADER + _without_command(text)
            write_atomically(f"{FOLDER}/{KUBELET}.d/{os.path.basename(path)}", rest.encode(), 0o600)
    systemd.systemctl("daemon-reload")


def _apply(document: Json) -> None:
    links = _link_binaries(document["spec"]["files"])
    with opened("/", "node") as store:
        change = Change(document, store)
        change.take_over(KUBELET, [*links, f"{FOLDER}/{KUBELET}"])
        change.make(settle=0.7)


def _link_binaries(files: Sequence[Json]) -> list[str]:
    """Ahead of the apply, which would keep a copy of each binary that it replaces."""
    targets = {file["path"]: file["content"].get("symlink", {}).get("target", "") for file in files}
    links = {path: target for path, target in targets.items() if target.startswith(f"{STORE}/")}
    for path, target in links.items():
        link_atomically(path, target)
    return list(links)
