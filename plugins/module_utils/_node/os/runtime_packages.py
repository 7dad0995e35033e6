"""Private to slipway.kube. Updates a runtime that came from the distribution's packages, on a drained node."""

from __future__ import annotations

from collections.abc import Sequence

from .. import node_health, systemd
from ..install import package_manager, packages
from . import cri, package_updates

_PLUGINS = "containernetworking-plugins"
_RUNTIME = ("containerd", "containerd.io", "moby-containerd", "runc", "moby-runc", _PLUGINS)


def pending() -> dict[str, str]:
    """Each one's new version. Those that the user holds are left out."""
    return {name: new for name, new in package_updates.pending(download=False)[1].items() if name in _RUNTIME}


def install(names: Sequence[str]) -> None:
    if _PLUGINS in names:
        packages.renew_plugins()
    if package_manager.manager() == "dnf":
        package_manager.run(["dnf", "-y", "upgrade", *names])
    else:
        package_updates.finish_interrupted()
        package_manager.run(["apt-get", "update", "-q"], 300, check=False)
        options = ["-qy", "--only-upgrade", "--no-remove", *package_updates.KEEP_EDITED_FILES]
        package_manager.run(["apt-get", "install", *options, *names])


def update(names: Sequence[str], timeout: float) -> None:
    """Without names, it proves what an interrupted run installed."""
    if names:
        install(names)
    systemd.systemctl("daemon-reload")
    systemd.systemctl("restart", "containerd.service")
    # Not the kubelet, which an interrupted switch may have left stopped.
    cri.await_answer(cri.kubelets_socket(), timeout)
    node_health.await_pod_start(timeout)
