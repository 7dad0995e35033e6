"""Private to slipway.kube. Finds how a node that we did not build is put together."""

from __future__ import annotations

import functools
import glob
import os
import re

from ..._base.addresses import reachable
from ..._model.facts import Installation
from ..._model.places import CRI_SOCKET, KUBELET_CONFIG, RECORD
from ..._system.commands import run, which
from ..._system.files import read_text
from .. import kubeconfigs, systemd
from ..osc import named_files

INSTANCE_CONFIG = "/var/lib/kubelet/instance-config.yaml"
_VERSION_COMMANDS = {
    "kubeadm": ["version", "-o", "short"],
    "kubelet": ["--version"],
    "kubectl": ["version", "--client"],
}
_PATCH = re.compile(
    r"(etcd|kube-apiserver|kube-controller-manager|kube-scheduler|kubeletconfiguration|corednsdeployment).*\.(yaml|json)"
)
# Only where root alone can write, since a patch decides what runs as root.
_KUBEADM_FILES = ("/etc/kubernetes/*kubeadm*", "/etc/kubeadm*", "/etc/kubeadm*/*", "/root/*kubeadm*")
_PATCH_FOLDERS = ("/etc/kubernetes/*patch*", "/etc/kubeadm*/*patch*", "/etc/kubeadm*patch*", "/root/*patch*")


def is_foreign() -> bool:
    return os.path.exists(kubeconfigs.KUBELET) and not os.path.exists(RECORD)


@functools.cache
def _unit() -> dict[str, str]:
    """systemd repeats EnvironmentFiles for each file."""
    properties = "--property=ExecStart,EnvironmentFiles,FragmentPath,DropInPaths"
    shown: dict[str, str] = {}
    for line in systemd.systemctl("show", properties, "kubelet.service").stdout.splitlines():
        name, _equals, value = line.partition("=")
        shown[name] = f"{shown.get(name, '')} {value}"
    return shown


def flag_files() -> list[str]:
    """All that may give the kubelet a flag."""
    texts = (_unit().get(name, "") for name in ("FragmentPath", "DropInPaths", "EnvironmentFiles"))
    return [word for text in texts for word in text.split() if word.startswith("/")]


def uncommented(path: str) -> str:
    return named_files.uncommented(read_text(path) or "")


def kubelet_flag(name: str) -> str | None:
    texts = map(uncommented, flag_files()) if os.path.exists(kubeconfigs.KUBELET) else ()
    values = [value for text in texts for value in re.findall(rf"--{name}[= ]([^\s'\"\\]+)", text)]
    return values[-1] if values else None


def kubelet_config() -> str:
    return (is_foreign() and kubelet_flag("config")) or KUBELET_CONFIG


def kubelet_setting(name: str) -> str | None:
    """For a scalar whose name occurs nowhere else in a KubeletConfiguration, so that its depth does not matter."""
    folder = kubelet_flag("config-dir")
    drop_ins = sorted(glob.glob(f"{glob.escape(folder)}/**/*.conf", recursive=True), reverse=True) if folder else []
    texts = map(uncommented, (*drop_ins, kubelet_config(), INSTANCE_CONFIG))
    pattern = rf"""\b{name}["']?\s*:[ \t]*(?:\n[ \t]+)?["']?([^\s"',}}]+)"""
    return next((value for text in texts for value in re.findall(pattern, text)), None)


def pod_logs(pattern: str) -> list[str]:
    """The files that match the pattern, below the kubelet's folder for the pods' logs."""
    return glob.glob(f"{glob.escape(kubelet_setting('podLogsDir') or '/var/log/pods')}/{pattern}")


def kubelet_place(address: tuple[str, str], port: tuple[str, str], default: int) -> tuple[str, int]:
    """Where it listens, from the flag or else the setting of each name. Port 0 means that it does not."""
    host, number = (kubelet_flag(flag) or kubelet_setting(setting) for flag, setting in (address, port))
    return reachable(host or ""), int(number or default)


def runtime_socket() -> str:
    if own := _adopted_socket():
        return own
    found = is_foreign() and (kubelet_flag("container-runtime-endpoint") or kubelet_setting("containerRuntimeEndpoint"))
    return f"unix://{found.removeprefix('unix://')}" if found else CRI_SOCKET


def _adopted_socket() -> str:
    """A damaged record must not keep the host from being observed."""
    found = re.search(r'"socket": "(unix://[^"]+)"', read_text(RECORD) or "")
    return found[1] if found else ""


def runtime() -> str:
    """As its unit is named."""
    return next((name for name in ("crio", "cri-docker") if name in runtime_socket()), "containerd")


def ctr() -> list[str] | None:
    """None unless containerd is the runtime."""
    if runtime() != "containerd" or not (program := path_of("ctr")):
        return None
    return [program, f"--address={runtime_socket().removeprefix('unix://')}", "--namespace=k8s.io"]


def path_of(name: str) -> str | None:
    """Beside the kubelet that systemd starts, or else on the path."""
    started = re.search(r"path=(/\S*)/kubelet ", _unit().get("ExecStart", "")) if is_foreign() else None
    return f"{started[1]}/{name}" if started and os.path.exists(f"{started[1]}/{name}") else which(name)


def version_of(name: str) -> str | None:
    output = run([path, *_VERSION_COMMANDS[name]], check=False).stdout if (path := path_of(name)) else ""
    found = re.search(r"v(\d+\.\d+\.\d+)", output)
    return found[1] if found else None


def package_of(path: str) -> str | None:
    real = os.path.realpath(path)
    for argv in (["dpkg-query", "--search", real], ["rpm", "-qf", "--queryformat=%{NAME}", real]):
        if which(argv[0]) and not (result := run(argv, check=False)).returncode:
            return result.stdout.splitlines()[-1].partition(":")[0]
    return None


def patch_folders() -> tuple[list[str], list[str]]:
    """kubeadm keeps no record of its patches. Those that a file of its names, and those that only look the part."""
    files = (path for pattern in _KUBEADM_FILES for path in sorted(glob.glob(pattern)) if os.path.isfile(path))
    small = (path for path in files if os.path.getsize(path) < 2**20)
    named = [
        found for path in small for found in re.findall(r"patches:\s+directory: *['\"]?([^\s'\"]+)", uncommented(path))
    ]
    guessed = (path for pattern in _PATCH_FOLDERS for path in sorted(glob.glob(pattern)))
    return list(filter(_has_patches, named)), list(filter(_has_patches, guessed))


def _has_patches(folder: str) -> bool:
    """A copy of a static pod would reproduce it perfectly, and then hold it at the old version."""
    found = [path for path in glob.glob(f"{glob.escape(folder)}/*") if _PATCH.fullmatch(os.path.basename(path))]
    texts = [uncommented(path) for path in found if os.path.isfile(path)]
    is_copy = any(
        all(re.search(rf"\b{key}\"?:", text) for key in ("image", "command", "hostNetwork")) for text in texts
    )
    return folder.startswith("/") and bool(texts) and not is_copy


def describe() -> Installation:
    paths = {name: path for name in _VERSION_COMMANDS if (path := path_of(name))}
    return {
        "binaries": {
            name: {"path": path, "version": version_of(name), "package": package_of(path)}
            for name, path in paths.items()
        },
        "runtime": runtime(),
        "socket": runtime_socket(),
        "kubelet_config": kubelet_config(),
        "patches": next((folder for folders in patch_folders() for folder in folders), None),
    }
