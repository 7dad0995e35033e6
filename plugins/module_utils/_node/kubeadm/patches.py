"""Private to slipway.kube. Finds the patches that kubeadm built the static pods with, and adds an upgrade's own."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Mapping
from typing import NamedTuple

from ..._base.errors import SlipwayError
from ..._model.sources import Sources
from ..._system.files import make_folders, read_record, write_atomically, write_record
from .. import node_api
from ..control_plane import control_plane, manifests, trial_pods
from ..observe import installation
from . import kubeadm, matching

_STAGED = "/run/slipway/kubeadm-patches"
# Beside the static pods, so that it goes with them.
_LAST_USED = "/etc/kubernetes/slipway-used.json"
_VARYING = re.compile(r"image: |- --initial-cluster(-state)?=|creationTimestamp|^\s*#")


class Explanation(NamedTuple):
    folder: str | None
    # The static pods that kubeadm would write otherwise, even with that folder.
    unexplained: list[str]


def explain(first: str | None, sources: Sources) -> Explanation:
    """A folder's name proves nothing, so kubeadm rehearses with each, and with none."""
    try:
        with matching.kubeadm_for(trial_pods.kubeadms_version(), sources) as program:
            return explained_by(program, first)
    except SlipwayError as error:
        return Explanation(
            first or last_used(), [f"its static pods, if there are any: they cannot be compared ({error})"]
        )


def explained_by(program: str | None, first: str | None) -> Explanation:
    named, guessed = installation.patch_folders()
    # No static pod shows a patch for CoreDNS, so such a folder needs only to do them no harm.
    likely = [folder for folder in guessed if any(name.startswith("coredns") for name in os.listdir(folder))]
    tried: dict[str | None, dict[str, set[str]]] = {}
    present = {name: trial_pods.plain(manifests.text_of(name) or "") for name in manifests.COMPONENTS}
    fault = ""
    for folder in dict.fromkeys([*named, *likely, None, *guessed, first, last_used()]):
        try:
            written = rehearsed(program, folder)
            tried[folder] = {name: differing(text, written.get(name, "")) for name, text in present.items()}
        except (SlipwayError, LookupError, ValueError) as error:
            fault = fault if folder else " ".join(str(error).split())[-300:]
            continue
        if not any(tried[folder].values()):
            break
    if not tried:
        return Explanation(last_used(), [f"its static pods, if there are any: they cannot be compared ({fault})"])
    # None is exact beside a hand edit, or half way through an upgrade. A wrong folder adds differences.
    best = min(tried, key=lambda folder: sum(map(len, tried[folder].values())))
    found = ((manifests.path_of(name), keys_of(lines)) for name, lines in tried[best].items())
    return Explanation(best, [f"{path} ({', '.join(keys[:5])})" for path, keys in found if keys])


def rehearsed(program: str | None, folder: str | None) -> dict[str, str]:
    """By component, what kubeadm writes from the cluster's settings, for the version that runs here."""
    stored = json.loads(control_plane.read_api("/api/v1/namespaces/kube-system/configmaps/kubeadm-config"))
    cluster = stored["data"]["ClusterConfiguration"]
    if re.fullmatch(r"\d+\.\d+\.\d+", version := trial_pods.kubeadms_version()):
        cluster = re.sub(r"(?m)^kubernetesVersion:.*", f"kubernetesVersion: v{version}", cluster)
    init = {
        "apiVersion": re.findall(r"kubeadm\.k8s\.io/\w+", cluster)[0],
        "kind": "InitConfiguration",
        "localAPIEndpoint": {
            "advertiseAddress": manifests.flag("kube-apiserver", "advertise-address"),
            "bindPort": int(manifests.flag("kube-apiserver", "secure-port") or 6443),
        },
        "nodeRegistration": {"name": node_api.node_name(), "criSocket": installation.runtime_socket()},
        **({"patches": {"directory": folder}} if folder else {}),
    }
    return kubeadm.static_pods(program, [init, cluster])


def differing(one: str, other: str) -> set[str]:
    """The lines that only one of them has."""
    lines = [{line.strip() for line in text.splitlines() if not _VARYING.search(line)} for text in (one, other)]
    return (lines[0] ^ lines[1]) - {""}


def keys_of(lines: set[str]) -> list[str]:
    """Flags and fields without their values, which may be secrets."""
    keys = (re.match(r"(?:- )?['\"]?([-\w./]*)", line) for line in lines)
    return sorted({key[1] for key in keys if key and key[1]})


def last_used() -> str | None:
    return read_record(_LAST_USED).get("folder")


def stage(folder: str | None, kept: Mapping[str, str]) -> str | None:
    """The user's patches, and after them ours by target. So kubeadm itself writes what must be kept, in one go."""
    if folder != last_used():
        write_record(_LAST_USED, {"folder": folder})
    if not kept:
        return folder
    shutil.rmtree(_STAGED, ignore_errors=True)
    make_folders(os.path.dirname(_STAGED))
    os.mkdir(_STAGED, 0o700)
    for entry in os.scandir(folder) if folder else ():
        if entry.is_file():
            shutil.copyfile(entry.path, f"{_STAGED}/{entry.name}")
    for target, patch in kept.items():
        kind = "merge" if target == "kubeletconfiguration" else "strategic"
        write_atomically(f"{_STAGED}/{target}~kept+{kind}.json", patch.encode(), 0o600)
    return _STAGED
