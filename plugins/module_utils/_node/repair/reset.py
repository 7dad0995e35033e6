"""Private to slipway.kube. Returns a host to bare. Every part can be repeated, and our records go last."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shutil
import signal
from collections.abc import Sequence

from ..._base.errors import SlipwayError
from ..._model.places import ADOPTION, BEFORE_ADOPTION, RECORD
from ..._nodespec import agent_protocol, selinux, swap
from ..._nodespec.artifacts import BEFORE_RESTORE, SNAPSHOTS, STORE
from ..._nodespec.node_config import API_NAME
from ..._system.commands import run, which
from ..._system.files import read_record, read_text, remove, write_atomically, write_record
from .. import host_lock, kubeconfigs, route_agent, running_reset, systemd, transfer
from ..adoption import etcd_service, takeover, users_files
from ..backup import backup, restore
from ..control_plane import manifests, renewal
from ..install import images, packages
from ..kubeadm import kubeadm, kubelet_state, settings_change
from ..observe import installation, interfaces
from ..os import firewalls, os_update
from ..osc.apply import remove_all
from . import kubelet_config

_NODE_DATA = (
    "/etc/kubernetes",
    "/var/lib/kubelet",
    "/var/log/pods",
    "/var/log/containers",
    "/var/lib/cni",
    "/run/slipway",
    "/usr/libexec/kubernetes",
)
# Where the static pods said that the secrets are, for a reset that is cut short after those have gone.
_PLACES = "/var/lib/slipway/reset.json"
# The kubelet writes it for its graceful shutdown.
_SHUTDOWN_DELAY = "/etc/systemd/logind.conf.d/99-kubelet.conf"
_CNI_CONFIGS = "/etc/cni/net.d"
_RUNTIME_DATA = ("/var/lib/containerd", "/run/containerd", "/opt/containerd")
# NAMESPACE_POD_UID/CONTAINER/RESTARTS.log, and its rotated copies.
_POD_LOG = re.compile(r"/[^_/]+_[^_/]+_[0-9a-f-]{32,36}/[^/]+/\d+\.log(\.\d{8}-\d{6}(\.gz|\.tmp)?)?$")
_OUR_RULE = re.compile(rf"\b(KUBE|CNI)-[A-Z0-9]|--comment \"?{route_agent.COMMENT}")


def reset() -> list[str]:
    """Returns warnings."""
    with running_reset.announce():
        return _leave() if installation.is_foreign() else _make_bare()


def _make_bare() -> list[str]:
    erase_node()
    warnings = etcd_service.erase_keys()
    kubelet_config.tidy()
    warnings += _undo_preparation()
    remove(takeover.OLD_UNIT)
    remove_all(name=agent_protocol.TOKEN_OWNER)
    remove_all()
    # Nothing holds the host's swap back any more.
    systemd.systemctl("start", "--no-block", "swap.target", check=False)
    _erase(agent_protocol.FOLDER)
    _forget_api_name()
    kept = packages.uninstall()
    for path in (packages.CNI_FOLDER, "/opt/cni", "/etc/cni", "/etc/containerd", os.path.dirname(_SHUTDOWN_DELAY)):
        with contextlib.suppress(OSError):
            os.rmdir(path)
    _erase_copies()
    for path in (
        *kubeadm.RECORDS,
        kubelet_state.SAVED,
        settings_change.UNDO,
        os_update.RECORD,
        renewal.RECORD,
        host_lock.PATH,
        ADOPTION,
        users_files.THROUGH_REJOIN,
        packages.LEDGER,
    ):
        remove(path)
    with contextlib.suppress(OSError):
        os.rmdir(os.path.dirname(packages.LEDGER))
    return [*warnings, *[f"Other packages need {', '.join(kept)}, which stay installed."] * bool(kept)]


def _undo_preparation() -> list[str]:
    """What the node's services have made, beyond the files of its configuration. Returns warnings."""
    firewalls.close()
    warnings = []
    if os.path.exists(selinux.LOADED):
        try:
            run(["semodule", "--remove", selinux.MODULE], timeout=600)
        except SlipwayError as error:
            warnings.append(f"The SELinux module {selinux.MODULE} could not be removed. {error}")
    for path in (selinux.LOADED, swap.WANTED, _SHUTDOWN_DELAY, images.UNSYNCED):
        remove(path)
    return warnings


def _erase_copies() -> None:
    """The downloads, and whatever else may hold the cluster's keys or data."""
    for path in (
        STORE,
        SNAPSHOTS,
        BEFORE_ADOPTION,
        backup.SCRATCH,
        restore.STAGE,
        transfer.FOLDER,
        *glob.glob(f"{BEFORE_RESTORE}*"),
    ):
        _erase(path)


def _leave() -> list[str]:
    """What `kubeadm reset` does, without asking the cluster."""
    _remove_pods_and_secrets(None)
    # kubeadm keeps whole copies of etcd's data there.
    _erase("/etc/kubernetes/tmp")
    for path in (kubeconfigs.KUBELET, *kubeadm.RECORDS, kubelet_state.SAVED):
        remove(path)
    _erase_copies()
    return ["Its binaries, units and pod network's files stay, since slipway.kube did not put them there."]


def erase_node() -> None:
    """Its identity, pods, images and network. Programs and units stay, so that it can join again."""
    record = read_record(RECORD)
    # First, or it would start the others again.
    systemd.systemctl("stop", agent_protocol.UNIT, check=False)
    systemd.systemctl("stop", kubeadm.UNIT, "kubelet.service", "slipway-routes.service", check=False)
    if not record:
        return
    # First, since the kubelet's settings, which say where they are, go with the pods.
    _remove_pod_logs()
    _remove_pods_and_secrets(record["versions"]["kubeadm"])
    for path in _NODE_DATA:
        _erase(path)
    # A runtime that goes on running watches this folder, and would never see a new one.
    _empty(_CNI_CONFIGS)
    _clear_network()
    if record["pod_network"] != "routes":
        _remove_interfaces()
    alone = record["runtime_source"] == "upstream" and not os.path.exists("/usr/bin/containerd")
    if alone or "containerd" in packages.read_ledger()["packages"]:
        systemd.systemctl("stop", "containerd.service", check=False)
        for path in (*_RUNTIME_DATA, _CNI_CONFIGS):
            _erase(path)


def _remove_pod_logs() -> None:
    """File by file, since the user's podLogsDir may hold more."""
    for path in filter(_POD_LOG.search, installation.pod_logs("*/*/*")):
        folders = [container := os.path.dirname(path), os.path.dirname(container)]
        if any(map(os.path.islink, folders)):
            continue
        os.unlink(path)
        with contextlib.suppress(OSError):
            for folder in folders:
                os.rmdir(folder)


def _remove_pods_and_secrets(version: str | None) -> None:
    places = read_record(_PLACES)
    if manifests.text_of("etcd") or manifests.text_of("kube-apiserver"):
        found = {"etcd": manifests.etcd_data(), "wal": manifests.flag("etcd", "wal-dir")}
        write_record(_PLACES, places := {**found, "certificates": manifests.certificate_folder(), **places})
    _remove_pods(version, [f"--cert-dir={places['certificates']}"] if places else [])
    if data := places.get("etcd"):
        # Only etcd's own, since the user may have chosen a folder that holds more.
        _erase(f"{data}/member")
        for path in glob.glob(f"{glob.escape(places['wal'])}/*.wal") if places["wal"] else ():
            remove(path)
        with contextlib.suppress(OSError):
            os.rmdir(data)
    remove(_PLACES)


def _remove_pods(version: str | None, options: Sequence[str] = ()) -> None:
    # Only a running runtime can stop its containers.
    systemd.systemctl("start", f"{installation.runtime()}.service", check=False)
    ctr, socket = installation.ctr(), installation.runtime_socket()
    if os.path.isdir("/var/lib/kubelet"):
        systemd.systemctl("stop", "kubelet.service", check=False)
        # First, because an older kubeadm would erase a volume that it failed to unmount.
        _unmount_below("/var/lib/kubelet")
        run(
            [kubeadm.program(version), "reset", "phase", "cleanup-node", f"--cri-socket={socket}", *options],
            timeout=600,
        )
    # kubeadm only warns of a pod that it could not stop, as when the pod network is gone.
    if ctr and (tasks := run([*ctr, "tasks", "list", "--quiet"], check=False).stdout.split()):
        run([*ctr, "tasks", "delete", "--force", *tasks], timeout=600, check=False)
    _kill_shims()


def _kill_shims() -> None:
    """containerd does not list a pod that it was still starting when the kubelet stopped."""
    shims, children = set(), []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            argv = (read_text(f"/proc/{pid}/cmdline") or "").split("\0")
            if os.path.basename(argv[0]).startswith("containerd-shim") and "k8s.io" in argv:
                shims.add(pid)
            children.append((pid, (read_text(f"/proc/{pid}/stat") or "").rpartition(")")[2].split()[1]))
    for pid in (*(child for child, parent in children if parent in shims), *shims):
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)


def _mounts_below(path: str) -> list[str]:
    points = (line.split()[1] for line in (read_text("/proc/self/mounts") or "").splitlines())
    decoded = (re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), point) for point in points)
    return sorted((point for point in decoded if point.startswith(f"{path}/")), reverse=True)


def _unmount_below(path: str) -> None:
    real = os.path.realpath(path)
    for point in _mounts_below(real):
        run(["umount", "--", point], check=False)
    if busy := _mounts_below(real):
        raise SlipwayError(f"{busy[0]} cannot be unmounted, so {path} was not erased. Unmount it, and run reset again.")


def _erase(path: str) -> None:
    """A folder with its own disk is only emptied."""
    _empty(path)
    with contextlib.suppress(OSError):
        os.rmdir(path)


def _empty(path: str) -> None:
    """Never reaches into a mount, which may be a pod's persistent volume."""
    _unmount_below(path)
    real = os.path.realpath(path)
    if not os.path.isdir(real):
        return
    for entry in os.scandir(real):
        if entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry.path)
        else:
            os.unlink(entry.path)


def _clear_network() -> None:
    for family, tool in (("-4", "iptables"), ("-6", "ip6tables")):
        run(["ip", family, "route", "flush", "proto", route_agent.PROTOCOL], check=False)
        if which(f"{tool}-save") and _OUR_RULE.search(rules := run([f"{tool}-save"], check=False).stdout):
            kept = [line for line in rules.splitlines() if not _OUR_RULE.search(line)]
            run([f"{tool}-restore"], stdin="\n".join(kept) + "\n")
    # kube-proxy's other two modes.
    for family in ("ip", "ip6") if which("nft") else ():
        run(["nft", "delete", "table", family, "kube-proxy"], check=False)
    run(["ip", "link", "delete", "kube-ipvs0"], check=False)
    for namespace in glob.glob("/run/netns/cni-*"):
        run(["ip", "netns", "delete", os.path.basename(namespace)], check=False)


def _remove_interfaces() -> None:
    """With its old address, one of the pod network's would break the next cluster's. tunl0 cannot be deleted."""
    for name in filter(interfaces.is_pod_networks, interfaces.names()):
        run(["ip", "address", "flush", "dev", name], check=False)
        run(["ip", "link", "delete", name], check=False)


def _forget_api_name() -> None:
    with open("/etc/hosts", "rb") as file:
        lines = file.readlines()
    kept = [line for line in lines if line.split() != [b"127.0.0.1", API_NAME.encode()]]
    if kept != lines:
        write_atomically("/etc/hosts", b"".join(kept), os.stat("/etc/hosts").st_mode & 0o777)
