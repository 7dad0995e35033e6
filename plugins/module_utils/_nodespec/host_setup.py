"""Private to slipway.kube. Keeps a host's own services out of the node's way.

None of this needs a drain, so it is no part of what shapes a pool's machine. Each file is written whether or not its
reader is installed, since that may come later.
"""

from __future__ import annotations

import os

from .._base.json_data import Json
from .._model.places import POD_NETWORK_INTERFACES, SYSCTLS

_HEADER = "# Written by slipway.kube.\n"
# Those of single pods are named by a prefix and a hash.
_INTERFACES = (*POD_NETWORK_INTERFACES, "veth" + "?" * 8, "cali" + "?" * 11, "lxc" + "?" * 12, "lxc_health")
_NETWORK_FILES = {
    "/etc/systemd/networkd.conf.d/90-slipway.conf": (
        "[Network]\nManageForeignRoutes=no\nManageForeignRoutingPolicyRules=no\n"
    ),
    "/etc/systemd/network/00-slipway-pods.network": f"[Match]\nName={' '.join(_INTERFACES)}\n\n[Link]\nUnmanaged=yes\n",
    "/etc/NetworkManager/conf.d/90-slipway.conf": (
        f"[device-slipway-pods]\nmatch-device={';'.join(f'interface-name:{name}' for name in _INTERFACES)}\nmanaged=0\n"
    ),
}
_UPDATE_FILES = {
    "/etc/needrestart/conf.d/90-slipway.conf": "$nrconf{override_rc}{qr(^(containerd|kubelet)\\.service$)} = 0;\n",
    "/etc/apt/apt.conf.d/90slipway": (
        'Unattended-Upgrade::Package-Blacklist { "containerd"; "runc$"; "moby-containerd$"; "moby-runc$"; };\n'
    ),
}
# sysctl.d is read in the order of its names, and the last file wins.
_LAST_SYSCTLS = "/etc/sysctl.d/zz-slipway.conf"
_UNIT_NAME = "slipway-interfaces.service"
_UNIT = """\
[Unit]
Description=Tells the host's network manager to leave pods' interfaces alone

[Service]
Type=oneshot
ExecStart=/bin/sh -c '! systemctl -q is-active NetworkManager || systemctl reload NetworkManager'
ExecStart=/bin/sh -c '! systemctl -q is-active systemd-networkd || networkctl reload'
"""
PATHS = (*_NETWORK_FILES, *_UPDATE_FILES, _LAST_SYSCTLS, f"/etc/systemd/system/{_UNIT_NAME}")


def document() -> Json:
    files = [
        {"path": path, "permissions": 0o644, "content": {"inline": {"data": _HEADER + text}}}
        for path, text in {**_NETWORK_FILES, **_UPDATE_FILES}.items()
    ]
    link = {"path": _LAST_SYSCTLS, "content": {"symlink": {"target": os.path.basename(SYSCTLS)}}}
    unit = {"name": _UNIT_NAME, "content": _UNIT, "filePaths": list(_NETWORK_FILES)}
    return {"spec": {"files": [*files, link], "units": [unit]}}
