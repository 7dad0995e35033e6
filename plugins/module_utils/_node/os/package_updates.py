"""Private to slipway.kube. The distribution's package updates, without those that only an upgrade may make."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..._base.errors import SlipwayError
from ..._system.commands import run, which
from ..._system.files import read_text, write_atomically
from ..install import package_manager
from ..install.package_manager import manager

GUARDED = (
    *("kubelet", "kubeadm", "kubectl", "kubernetes*", "cri-tools*", "cri-o*"),
    *("containerd*", "moby-containerd", "runc", "moby-runc", "containernetworking-plugins"),
)
# Debian asks for a reboot after few of these, and only if unattended-upgrades is installed.
_LOADED_AT_BOOT = (
    "linux-image-*",
    "kernel",
    "kernel-core",
    "*-microcode",
    "microcode_ctl",
    "libc6",
    "glibc",
    "systemd",
)
_REPLACED = re.compile(r"(?m)^\S+ r-xp .* /(usr/)?(s?bin|lib\w*)/.* \(deleted\)$")
_PINS = "/run/slipway/apt-preferences"
KEEP_EDITED_FILES = ("-o", "Dpkg::Options::=--force-confdef", "-o", "Dpkg::Options::=--force-confold")
_UPGRADE = ("upgrade", "--with-new-pkgs", "-qy", "-o", "DPkg::Lock::Timeout=300")
# By package.
Versions = dict[str, str]


def _among(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    return [name for name in names if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)]


def pending(download: bool) -> tuple[list[str], Versions]:
    """The packages to update, and the guarded ones that stay. Without `download`, apt's own lists stay as they are."""
    if not (tool := manager()):
        raise SlipwayError("there is neither apt-get nor dnf. Give the OperatingSystemConfig an osUpdate command.")
    offered, allowed = _pending_dnf(download) if tool == "dnf" else _pending_apt(download)
    if moved := _among(allowed, GUARDED):
        raise SlipwayError(f"{tool} would change {', '.join(moved)} in spite of being told not to. Check its settings.")
    return sorted(allowed), {name: offered[name] for name in _among(sorted(offered), GUARDED)}


def _pending_apt(download: bool) -> tuple[Versions, Versions]:
    def simulated(*options: str) -> Versions:
        output = run(["apt-get", *_UPGRADE, "--simulate", *options]).stdout
        return dict(re.findall(r"(?m)^(?:Inst|Conf) ([^\s:]+)[^(\n]*\(?(\S*)", output))

    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        os.chmod(scratch, 0o755)
        aside = (
            []
            if download
            else ["-o", f"Dir::State::lists={scratch}", "-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache="]
        )
        # A repository that is down must not look like one without updates.
        package_manager.run(["apt-get", "update", "-q", "-o", "APT::Update::Error-Mode=any", *aside], 600)
        offered, pins = simulated(*aside), _pins(f"{scratch}/preferences")
        allowed = simulated(*aside, *pins)
        if download and allowed and not os.listdir("/var/lib/dpkg/updates"):
            package_manager.run(["apt-get", *_UPGRADE, "--download-only", *pins], 1800)
    return offered, allowed


def _pins(path: str) -> list[str]:
    """Unlike a hold, these leave nothing behind. The first pin that fits counts, so the host's own follow ours."""
    rows = run(["dpkg-query", "-W", "-f", "${db:Status-Status} ${Package} ${Version}\n"]).stdout.splitlines()
    installed = {row[1]: row[2] for row in map(str.split, rows) if row[0] not in ("not-installed", "config-files")}
    pins = [(name, installed[name], 1001) for name in _among(installed, GUARDED)] + [(" ".join(GUARDED), "*", -1)]
    text = "".join(f"Package: {name}\nPin: version {version}\nPin-Priority: {rank}\n\n" for name, version, rank in pins)
    write_atomically(path, (text + (read_text("/etc/apt/preferences") or "")).encode(), 0o644)
    return ["-o", f"Dir::Etc::Preferences={path}"]


def _pending_dnf(download: bool) -> tuple[Versions, Versions]:
    def listed(*options: str) -> Versions:
        result = run(
            ["dnf", "-q", "--setopt=*.skip_if_unavailable=False", "check-update", *options], check=False, timeout=600
        )
        if result.returncode not in (0, 100):
            raise SlipwayError(f"`dnf check-update` failed. {result.stderr.strip()[-2000:]}")
        return dict(re.findall(r"(?m)^(\S+)\.\w+\s+(\S+-\S+)\s+\S+ *$", result.stdout))

    offered, allowed = listed("--refresh"), listed(f"--exclude={','.join(GUARDED)}")
    if download and allowed:
        package_manager.run([*command(), "--downloadonly"], 1800)
    return offered, allowed


def command() -> list[str]:
    package_manager.await_turn()
    if manager() == "dnf":
        return ["dnf", "-y", "upgrade", f"--exclude={','.join(GUARDED)}"]
    finish_interrupted()
    return ["apt-get", *_UPGRADE, *KEEP_EDITED_FILES, *_pins(_PINS)]


def finish_interrupted() -> None:
    if os.listdir("/var/lib/dpkg/updates"):
        package_manager.run(["dpkg", "--force-confold", "--configure", "-a"], check=False)


def need_reboot(updated: Sequence[str]) -> bool:
    """`updated` are the packages that we have changed since the host booted."""
    if os.path.exists("/run/reboot-required") or _among(updated, _LOADED_AT_BOOT):
        return True
    if updated and any(map(_runs_replaced_code, glob.glob("/proc/[0-9]*"))):
        return True
    return bool(which("needs-restarting")) and run(["needs-restarting", "--reboothint"], check=False).returncode == 1


def _runs_replaced_code(process: str) -> bool:
    """Of a system service. A container has files of its own, and a login ends by itself."""
    try:
        is_service = "/system.slice/" in Path(process, "cgroup").read_text(errors="replace")
        own = is_service and os.path.samefile(f"{process}/root/usr", "/usr")
        return own and bool(_REPLACED.search(Path(process, "maps").read_text(errors="replace")))
    except OSError:
        return False
