"""A host's runc configuration. Hosts share the machine's kernel, so think twice before loosening any of it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .network import namespace_of
from .topology import Host

# Absent on purpose: SYS_BOOT, SYS_MODULE, SYS_TIME, SYS_RAWIO, SYS_RESOURCE and SYSLOG.
CAPABILITIES = [
    "CAP_AUDIT_WRITE",
    "CAP_BPF",
    "CAP_CHOWN",
    "CAP_DAC_OVERRIDE",
    "CAP_DAC_READ_SEARCH",
    "CAP_FOWNER",
    "CAP_FSETID",
    "CAP_IPC_LOCK",
    "CAP_KILL",
    "CAP_MKNOD",
    "CAP_NET_ADMIN",
    "CAP_NET_BIND_SERVICE",
    "CAP_NET_RAW",
    "CAP_SETFCAP",
    "CAP_SETGID",
    "CAP_SETPCAP",
    "CAP_SETUID",
    "CAP_SYS_ADMIN",
    "CAP_SYS_CHROOT",
    "CAP_SYS_NICE",
    "CAP_SYS_PTRACE",
]
MEMORY_BYTES = 3 << 30
MAX_PROCESSES = 4096
CPU_SHARES = 128

# Where a host sees its `private` folder.
PRIVATE = "/.lab"
BOOT_ID = "proc/sys/kernel/random/boot_id"
# Private files that cover the kernel's. The kubelet would otherwise try to change these for the whole machine.
PRIVATE_FILES = {
    "proc/sys/vm/overcommit_memory": "1",
    "proc/sys/vm/panic_on_oom": "0",
    "proc/sys/kernel/panic": "10",
    "proc/sys/kernel/panic_on_oops": "1",
    "proc/sys/kernel/keys/root_maxkeys": "1000000",
    "proc/sys/kernel/keys/root_maxbytes": "25000000",
    "proc/swaps": "Filename\tType\tSize\tUsed\tPriority",
}


def has_cgroup_v2(mount: Path = Path("/sys/fs/cgroup")) -> bool:
    return (mount / "cgroup.controllers").exists()


def _first_command() -> str:
    # runc refuses to bind over /proc, so the host does it before it starts systemd.
    binds = [
        f"[ ! -e /{name} ] || mount --no-mtab --bind {PRIVATE}/{name} /{name}" for name in [*PRIVATE_FILES, BOOT_ID]
    ]
    return "\n".join([*binds, "mount --make-rshared /", "ln -s null /dev/kmsg", "exec /sbin/init"])


def _mount(kind: str, destination: str, options: str, source: Path | None = None) -> dict[str, Any]:
    return {"type": kind, "source": str(source or kind), "destination": destination, "options": options.split(",")}


def build(host: Host, cgroup_v2: bool) -> dict[str, Any]:
    memory = {"limit": MEMORY_BYTES}
    if cgroup_v2:
        # Memory plus swap, so no swap. Version 1 kernels often lack this control, and runc then fails.
        memory["swap"] = MEMORY_BYTES
    return {
        "ociVersion": "1.0.2",
        "hostname": host.name,
        "root": {"path": str(host.folder / "root")},
        "process": {
            "args": ["/bin/sh", "-ec", _first_command()],
            "cwd": "/",
            "user": {"uid": 0, "gid": 0},
            "env": ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "LANG=C.UTF-8", "container=oci"],
            "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), CAPABILITIES),
        },
        "mounts": [
            _mount("proc", "/proc", "nosuid,nodev,noexec"),
            _mount("sysfs", "/sys", "ro,nosuid,nodev,noexec"),
            # runc mounts whichever version the machine has, rooted at the host's own cgroup.
            _mount("cgroup", "/sys/fs/cgroup", "rw,nosuid,nodev,noexec"),
            _mount("tmpfs", "/dev", "nosuid,mode=755"),
            _mount("devpts", "/dev/pts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620,gid=5"),
            _mount("tmpfs", "/dev/shm", "nosuid,nodev,mode=1777"),
            _mount("tmpfs", "/run", "nosuid,nodev,noexec,mode=755"),
            # containerd's overlays cannot sit on the root, which is an overlay itself.
            _mount("bind", "/var", "bind,rw", host.folder / "var"),
            _mount("bind", PRIVATE, "bind,rw", host.folder / "private"),
        ],
        "linux": {
            # A relative path keeps the host within the caller's limits.
            "cgroupsPath": f"slipway-lab-{host.name}",
            "namespaces": [
                *({"type": kind} for kind in ("cgroup", "ipc", "mount", "pid", "uts")),
                {"type": "network", "path": str(namespace_of(host))},
            ],
            # Masking the DMI tables stops every host from reporting the machine's product UUID.
            "maskedPaths": ["/proc/kcore", "/proc/sysrq-trigger", "/sys/firmware", "/sys/devices/virtual/dmi"],
            "readonlyPaths": [
                "/proc/bus",
                "/proc/irq",
                *(f"/proc/sys/{name}" for name in ("abi", "debug", "dev", "fs", "kernel", "vm")),
            ],
            "resources": {
                "devices": [{"allow": False, "access": "rwm"}],
                "memory": memory,
                "pids": {"limit": MAX_PROCESSES},
                "cpu": {"shares": CPU_SHARES},
            },
        },
    }
