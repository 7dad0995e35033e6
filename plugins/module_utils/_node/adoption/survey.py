"""Private to slipway.kube. Reads how a node is put together, for `adopt`. Changes nothing."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._model.adoption import DESCRIBED, HOSTS_OWN, SHARED, AsFound, Rehearsal
from ..._model.places import CONTAINERD_CONFIG
from ..._model.sources import Sources
from ..._osc.containerd.config import HOSTS
from ..._system.commands import run
from ..._system.files import read_text
from .. import kubeconfigs
from ..control_plane import manifests
from ..kubeadm import kubeadm, matching, patches
from ..observe import installation
from . import etcd_service, services


def survey(sources: Sources) -> AsFound:
    arguments, environment = services.command_of("kubelet.service")
    extra = environment.get("KUBELET_EXTRA_ARGS", "").split()
    named = re.findall(r"--config[= ](\S+)", " ".join(arguments))
    hosts = (line.partition("#")[0].split() for line in reversed((read_text("/etc/hosts") or "").splitlines()))
    found = AsFound(
        faults=list(_kubelet_faults(arguments, environment)),
        kubelet_arguments=arguments,
        extra_arguments=extra,
        kubelet_config=(named and read_text(named[-1])) or "",
        server=kubeconfigs.server(kubeconfigs.KUBELET) or "",
        named_addresses={name: words[0] for words in hosts for name in words[1:]},
        etcd_service=etcd_service.find(),
        edited=kubeadm.edited_manifests(),
    )
    return _add_static_pods(_add_containerd(found), sources)


def _kubelet_faults(arguments: list[str], environment: Mapping[str, str]) -> Iterator[str]:
    if not arguments:
        yield "its kubelet is not running as kubelet.service, so its flags are unknown. Start it."
        return
    # Our unit gives the kubelet these, whether or not the old one did.
    texts = "\n".join(read_text(f"/etc/{folder}/kubelet") or "" for folder in ("default", "sysconfig"))
    later = re.findall(r"""(?m)^KUBELET_EXTRA_ARGS=["']?(.*?)["']?\s*$""", texts)
    words = (later[-1] if later else environment.get("KUBELET_EXTRA_ARGS", "")).split()
    if unused := [word.partition("=")[0] for word in words if word not in arguments and word.startswith("-")]:
        yield f"KUBELET_EXTRA_ARGS has {', '.join(unused)}, which the kubelet does not run with. Restart it."


def _add_containerd(found: AsFound) -> AsFound:
    if installation.runtime() != "containerd":
        return found
    program = services.program_of("containerd.service")
    files = sorted(glob.glob(f"{HOSTS}/*/hosts.toml"))
    return replace(
        found,
        containerd_config=read_text(CONTAINERD_CONFIG) or "",
        containerd_defaults=run([program, "config", "default"], check=False).stdout if program else "",
        registries={os.path.basename(os.path.dirname(path)): read_text(path) or "" for path in files},
    )


def _add_static_pods(found: AsFound, sources: Sources) -> AsFound:
    if not (texts := {name: text for name in manifests.COMPONENTS if (text := manifests.text_of(name))}):
        return found
    try:
        with matching.kubeadm_for(manifests.image_of("kube-apiserver")[1].removeprefix("v"), sources) as program:
            folder = patches.explained_by(program, None).folder
            with _patched(folder, {}) as users:
                return replace(found, static_pods=texts, patches=folder, rehearsed=patches.rehearsed(program, users))
    except (SlipwayError, OSError, LookupError, ValueError) as error:
        return replace(found, faults=[*found.faults, f"its static pods cannot be compared with kubeadm's: {error}"])


@contextlib.contextmanager
def _patched(folder: str | None, ours: Mapping[str, str]) -> Iterator[str]:
    """The user's patches, with these in place of any that an earlier run wrote."""
    with tempfile.TemporaryDirectory(dir="/run") as scratch:
        for path in glob.glob(f"{glob.escape(folder)}/*") if folder else ():
            if os.path.isfile(path) and not is_our_patch(path):
                shutil.copy(path, scratch)
        for name, text in ours.items():
            with open(f"{scratch}/{name}", "w", encoding="utf-8") as file:
                file.write(text)
        yield scratch


def is_our_patch(path: str) -> bool:
    return any(mark in os.path.basename(path) for mark in (DESCRIBED, SHARED, HOSTS_OWN))


def rehearse(rehearsal: Rehearsal, sources: Json) -> dict[str, str]:
    """By component, the static pod that kubeadm would write."""
    init, *others = rehearsal["documents"]
    patched = _patched(init.get("patches", {}).get("directory"), rehearsal["patches"])
    with matching.kubeadm_for(rehearsal["version"], Sources(**sources)) as program, patched as folder:
        return kubeadm.static_pods(program, [{**init, "patches": {"directory": folder}}, *others])
