"""Private to slipway.kube. The part of a node's configuration that lets it run with SELinux enforcing."""

from __future__ import annotations

from .._base.json_data import Json
from .._osc.unit_rules import SELINUX
from .artifacts import STORE

MODULE = "slipway"
_SOURCE = f"/etc/slipway/{MODULE}.cil"
# A copy of the module as it was last loaded, since that takes a while.
LOADED = "/var/lib/slipway/selinux.cil"
# A block counts only where the host's policy has all the types that it names.
POLICY = f"""\
; Written by slipway.kube.
; What container-selinux gives these programs in their usual places.
(optional node_runtime
  (filecon "{STORE}/containerd-[^/]+/bin/containerd.*" file (system_u object_r container_runtime_exec_t ((s0) (s0))))
  (filecon "{STORE}/runc-[^/]+/bin/runc" file (system_u object_r container_runtime_exec_t ((s0) (s0))))
  (optional node_kubelet
    (filecon "{STORE}/kubelet-[^/]+/bin/kubelet" file (system_u object_r kubelet_exec_t ((s0) (s0))))))
; HAProxy listens on port 6444 or 6443, and reaches API servers on 6443. PCRE compiles its health check's pattern.
(optional node_haproxy
  (allow haproxy_t unreserved_port_t (tcp_socket (name_bind name_connect)))
  (allow haproxy_t self (process (execmem)))
  (optional node_haproxy_api
    (allow haproxy_t kubernetes_port_t (tcp_socket (name_bind name_connect)))))
; Under Debian's policy our services run as initrc_t, whose questions systemd-networkd may not answer.
(optional node_networkd
  (allow systemd_networkd_t initrc_t (dbus (send_msg))))
; There the kubelet's `mount` is confined too. It mounts pods' volumes, and a subPath from /proc/PID/fd.
; The RHEL family has no initrc_runtime_t, and Debian 12 no container_var_lib_t.
(optional node_volumes
  (optional node_volume_folders
    (allow mount_t container_var_lib_t (dir (getattr search mounton)))
    (allow mount_t container_var_lib_t (file (getattr mounton))))
  (allow mount_t initrc_runtime_t (file (getattr)))
  (allow mount_t initrc_t (dir (search)))
  (allow mount_t initrc_t (file (read)))
  (allow mount_t initrc_t (lnk_file (read))))
"""
_UNIT = f"""\
[Unit]
Description=SELinux labels and rights for the node's programs
Before=containerd.service kubelet.service slipway-haproxy.service
ConditionSecurity=selinux

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c 'cmp -s {_SOURCE} {LOADED} || {{ semodule --install {_SOURCE} && sync && cp {_SOURCE} {LOADED}; }}'
ExecStart=/bin/sh -c 'restorecon -Ri {STORE}'

[Install]
WantedBy=multi-user.target
"""
PATHS = (_SOURCE, f"/etc/systemd/system/{SELINUX}")


def document() -> Json:
    file = {"path": _SOURCE, "permissions": 0o644, "content": {"inline": {"data": POLICY}}}
    return {"spec": {"files": [file], "units": [{"name": SELINUX, "content": _UNIT, "filePaths": [_SOURCE]}]}}
