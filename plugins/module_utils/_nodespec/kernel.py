"""Private to slipway.kube. The user's kernel modules and sysctls, applied at once and at each boot."""

from __future__ import annotations

from .._base.json_data import Json
from .._model.settings import Settings
from .._model.work import KernelNeeds

# sysctl.d is read in the order of its names, and the last file wins.
_SYSCTLS = "/etc/sysctl.d/zzz-slipway-inventory.conf"
_UNIT = """\
[Unit]
Description=slipway_kernel_modules and slipway_sysctls
After=slipway-kernel.service network.target
Before=containerd.service kubelet.service

[Service]
Type=oneshot
RemainAfterExit=yes
{commands}
[Install]
WantedBy=multi-user.target
"""


def documents(settings: Settings) -> list[Json]:
    sysctls = sorted(settings.sysctls.items())
    commands = [
        f"/bin/sh -c 'test -d /sys/module/{name.replace('-', '_')} || modprobe {name}'"
        for name in settings.kernel_modules
    ]
    files = []
    if sysctls:
        # systemd-sysctl passes over a name that the kernel lacks.
        paths = " ".join(f"/proc/sys/{_path(key)}" for key, _value in sysctls)
        commands += [f"/bin/ls {paths}", f"/usr/lib/systemd/systemd-sysctl {_SYSCTLS}"]
        text = "".join(f"{key} = {value}\n" for key, value in sysctls)
        files.append({"path": _SYSCTLS, "permissions": 0o644, "content": {"inline": {"data": text}}})
    unit = {
        "name": "slipway-kernel-settings.service",
        "content": _UNIT.format(commands="".join(f"ExecStart={each}\n" for each in commands)),
        "filePaths": [file["path"] for file in files],
    }
    return [
        {
            "kind": "OperatingSystemConfig",
            "spec": {"files": files, "units": [{**unit, "enable": True, "command": "start"}]},
        }
    ] * bool(commands)


def needs(settings: Settings) -> KernelNeeds:
    return {"modules": settings.kernel_modules, "sysctls": {key: f"/proc/sys/{_path(key)}" for key in settings.sysctls}}


def _path(key: str) -> str:
    """Where dots part the names, a slash stands for a dot within one, as in an interface's."""
    return key if "." not in key.partition("/")[0] else key.translate(str.maketrans("./", "/."))
