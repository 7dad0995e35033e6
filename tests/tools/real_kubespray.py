"""Runs on the lab the Kubespray checkout that KUBESPRAY names. Its .venv has its requirements."""

from __future__ import annotations

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from collections.abc import Mapping
from pathlib import Path

import yaml
from lab_client import INSTALL, LAB, ROOT, beside_the_inventory, inventory, lab, sh

sys.path.append(str(Path(LAB).parent))

from slipway_lab import cache, debian

POD_NETWORK = ROOT / "tests/integration/layouts/pod-network.yml"
_MIRROR, _REGISTRY = "http://10.77.0.1", "http://10.77.0.1:5000"
_ETCD = "3.5.16"
_CTR = "/usr/local/bin/ctr -n k8s.io images"


def _publish(name: str, files: Mapping[str, bytes]) -> str:
    """An archive that the lab's mirror lacks. Returns its URL."""
    with tarfile.open(Path(lab("mirror-dir")) / f"{name}.tar.gz", "w:gz", compresslevel=1) as archive:
        for path, content in files.items():
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return f"{_MIRROR}/{name}.tar.gz"


def _checksum(url: str) -> str:
    places = (folder / url.removeprefix(f"{_MIRROR}/") for folder in (Path(lab("mirror-dir")), *cache.contents("site")))
    return "sha256:" + hashlib.sha256(next(filter(Path.exists, places)).read_bytes()).hexdigest()


def _downloads(version: str) -> dict[str, str]:
    """crictl and nerdctl are stand-ins that do nothing, and etcd is Debian's."""
    containerd, runc, cni = (cache.offers()[name][0] for name in ("containerd", "runc", "cni_plugins"))
    etcd = {
        f"etcd-v{_ETCD}-linux-amd64/{name}": debian.tree() / "usr/bin" / name for name in ("etcd", "etcdctl", "etcdutl")
    }
    urls = {
        **{
            name: f"{_MIRROR}/kubernetes/v{version}/bin/linux/amd64/{name}"
            for name in ("kubeadm", "kubelet", "kubectl")
        },
        **{name: _publish(name, {name: b"#!/bin/sh\n"}) for name in ("crictl", "nerdctl")},
        "etcd": _publish("etcd", {name: path.read_bytes() for name, path in etcd.items()}),
        "cni": f"{_MIRROR}/cni-plugins/v{cni}/cni-plugins-linux-amd64-v{cni}.tgz",
        "runc": f"{_MIRROR}/runc/v{runc}/runc.amd64",
        "containerd": f"{_MIRROR}/containerd/v{containerd}/containerd-{containerd}-linux-amd64.tar.gz",
    }
    found = {"kube_version": version, "etcd_version": _ETCD, "containerd_version": containerd}
    for name, url in urls.items():
        kind = "archive" if name in ("containerd", "nerdctl") else "binary"
        found |= {f"{name}_download_url": url, f"{name}_{kind}_checksum": _checksum(url)}
    return found


def _for_the_lab() -> dict[str, object]:
    kubelet = inventory()["all"]["vars"]["slipway_kubeadm_config"][0]
    mirror = {"host": _REGISTRY, "capabilities": ["pull", "resolve"], "skip_verify": False}
    # Its template has no variable for three settings, so they ride after a line break.
    runc = {"name": "runc", "type": "io.containerd.runc.v2", "engine": "", "base_runtime_spec": "cri-base.json"}
    runc["root"] = '"\nprivileged_without_host_devices = true\nruntime_path = "'
    return {
        "pkgs": {name: [] for name in ("conntrack", "curl", "iptables", "openssl", "socat")},
        "ping_access_ip": False,
        "image_pull_command": f"{_CTR} pull --hosts-dir /etc/containerd/certs.d",
        "image_info_command": f"{_CTR} list -q | tr '\\n' ','",
        "containerd_registries_mirrors": [
            {"prefix": name, "mirrors": [mirror]} for name in ("registry.k8s.io", "docker.io", "lab.test")
        ],
        "containerd_max_container_log_line_size": "16384\nrestrict_oom_score_adj = true",
        "containerd_runc_runtime": {**runc, "options": {"SystemdCgroup": "true", "BinaryName": "/usr/local/bin/runc"}},
        "containerd_extra_args": '[plugins."io.containerd.grpc.v1.cri".cni]\nbin_dir = "/opt/cni/bin"',
        "containerd_base_runtime_spec_rlimit_nofile": 20000,
        "containerd_limit_open_file_num": 20000,
        "containerd_disable_apparmor": True,
        "kube_network_plugin": "cni",
        "kube_pods_subnet": "10.244.0.0/16",
        "kube_proxy_mode": "iptables",
        "kube_proxy_oom_score_adj": 0,
        "kube_proxy_conntrack_max_per_core": 0,
        "kube_proxy_conntrack_tcp_close_wait_timeout": "0s",
        "kube_proxy_conntrack_tcp_established_timeout": "0s",
        "kubelet_config_extra_args": {
            key: kubelet[key] for key in ("oomScoreAdj", "syncFrequency", "imageGCHighThresholdPercent")
        },
        "eviction_hard": kubelet["evictionHard"],
        "enable_nodelocaldns": False,
        "enable_dns_autoscaler": False,
        "resolvconf_mode": "none",
        "kubeadm_ignore_preflight_errors": ["SystemVerification", "ExternalEtcdVersion", "CreateJob"],
    }


def _prepare(name: str, address: str) -> None:
    """Kubespray waits for Nodes to be Ready, so the pod network's file comes first."""
    config = yaml.safe_load(POD_NETWORK.read_text())["spec"]["template"]["spec"]["containers"][0]["env"][1]["value"]
    config = config.replace("OWN", address.rpartition(".")[2])
    sh(name, f"{INSTALL} kmod ca-certificates python3-apt; mkdir -p /etc/cni/net.d")
    sh(name, f"echo '{config}' >/etc/cni/net.d/10-pods.conflist")


def install(version: str) -> None:
    prepare()
    run("cluster.yml", version)


def prepare() -> None:
    folder = beside_the_inventory("kubespray")
    shutil.copytree(Path(os.environ["KUBESPRAY"], "inventory/sample/group_vars"), folder / "group_vars")
    for hosts in _groups().values():
        for name, host in hosts.items():
            _prepare(name, host["ansible_host"])


def _groups(without: str = "") -> dict[str, dict[str, dict[str, str]]]:
    children = inventory()["all"]["children"]
    return {
        group: {name: host for name, host in children[group]["hosts"].items() if name != without}
        for group in ("kube_control_plane", "kube_node")
    }


def run(playbook: str, version: str, *options: str, without: str = "") -> float:
    """Its seconds. The host `without` is left out of the inventory."""
    checkout, folder = Path(os.environ["KUBESPRAY"]), beside_the_inventory("kubespray")
    groups = {group: {"hosts": hosts} for group, hosts in _groups(without).items()}
    logins = {key: value for key, value in inventory()["all"]["vars"].items() if key.startswith("ansible_")}
    # Kubespray sets the common arguments itself, and its ssh_args forget the hosts' keys.
    logins["ansible_ssh_args"] = logins.pop("ansible_ssh_common_args")
    children = {**groups, "etcd": groups["kube_control_plane"]}
    (folder / "hosts.json").write_text(json.dumps({"all": {"vars": logins, "children": children}}))
    (folder / "lab.json").write_text(json.dumps({**_downloads(version), **_for_the_lab()}))
    environment = [
        "env",
        "-u",
        "ANSIBLE_COLLECTIONS_PATH",
        f"ANSIBLE_CACHE_PLUGIN_CONNECTION={folder}/facts",
        f"ANSIBLE_CONFIG={checkout}/ansible.cfg",
    ]
    command = [f"{checkout}/.venv/bin/ansible-playbook", "-b", "-i", f"{folder}/hosts.json", f"-e@{folder}/lab.json"]
    began = time.monotonic()
    with (folder / "log").open("w") as log:
        argv = [LAB, "run", "--", *environment, *command, playbook, *options]
        result = subprocess.run(argv, cwd=checkout, stdin=subprocess.DEVNULL, stdout=log, stderr=log, check=False)
    if result.returncode:
        raise RuntimeError(f"Kubespray failed:\n{(folder / 'log').read_text()[-12000:]}")
    return time.monotonic() - began
