"""Private to slipway.kube. Installs distribution packages and CNI plugins, and remembers them for `reset`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..._base.errors import SlipwayError
from ..._nodespec.artifacts import folder
from ..._system.commands import run, which
from ..._system.files import read_record, read_text, remove, write_atomically, write_record
from ..systemd import systemctl
from . import package_manager
from .package_manager import manager

LEDGER = "/var/lib/slipway/installed.json"
CNI_FOLDER = "/opt/cni/bin"
_DISTRIBUTION_CNI = ("/usr/lib/cni", "/usr/libexec/cni")
_KERNELS = "/lib/modules"
_NAMES = {
    "apt-get": {"cni_plugins": "containernetworking-plugins"},
    "dnf": {"cni_plugins": "containernetworking-plugins", "conntrack": "conntrack-tools"},
}


def read_ledger() -> dict[str, Any]:
    return {"packages": [], "plugins": [], "plugins_from": None, **read_record(LEDGER)}


def _write_ledger(**changes: Any) -> None:
    write_record(LEDGER, {**read_ledger(), **changes})


def lacking(programs: Sequence[str]) -> list[str]:
    missing = [name for name in programs if not (_distribution_plugins() if name == "cni_plugins" else which(name))]
    return [*missing, *(_lacking_on_rhel() if programs and manager() == "dnf" else ())]


def _lacking_on_rhel() -> Iterator[str]:
    if read_text("/sys/fs/selinux/enforce") == "1" and "container-selinux" not in _installed("dnf"):
        yield "container-selinux"
    # From EL10, br_netfilter is in a package of its own. A kernel that is installed may be the next to run.
    for release in sorted(os.listdir(_KERNELS)) if os.path.isdir(_KERNELS) else ():
        known = "".join(read_text(f"{_KERNELS}/{release}/modules.{kind}") or "" for kind in ("dep", "builtin"))
        if known and _numbers(release) >= _numbers(os.uname().release) and "/br_netfilter.ko" not in known:
            version, _plus, flavour = release.partition("+")
            yield "-".join(filter(None, ["kernel", flavour, "modules-extra", version]))


def _numbers(release: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", release.partition(".el")[0])]


def _distribution_plugins() -> str | None:
    return next((path for path in _DISTRIBUTION_CNI if os.path.exists(f"{path}/loopback")), None)


def _installed(tool: str) -> set[str]:
    if tool == "dnf":
        return set(run(["rpm", "-qa", "--queryformat", "%{NAME}\n"]).stdout.split()) - {"gpg-pubkey"}
    lines = run(["dpkg-query", "-W", "-f", "${db:Status-Status} ${binary:Package}\n"]).stdout.splitlines()
    return {line.split()[1] for line in lines if not line.startswith("not-installed")}


def install(programs: Sequence[str]) -> None:
    tool = manager()
    if not tool:
        raise SlipwayError(f"{', '.join(programs)} must be installed, and there is neither apt-get nor dnf.")
    names = [_NAMES[tool].get(name, name) for name in programs]
    # Or what automatic updates install meanwhile would count as ours.
    package_manager.await_turn()
    before = _installed(tool)
    try:
        if tool == "dnf":
            package_manager.run(["dnf", "-y", "--setopt=install_weak_deps=False", "install", *names])
        else:
            # An unrelated repository that is down must not stop us. If ours is, the install says so.
            package_manager.run(["apt-get", "update", "-q"], 300, check=False)
            options = ["-qy", "--no-install-recommends", "--no-remove"]
            if os.listdir("/var/lib/dpkg/updates"):
                package_manager.run(["dpkg", "--configure", "-a"], check=False)
            package_manager.run(["apt-get", "install", *options, *names])
    finally:
        _write_ledger(packages=sorted({*read_ledger()["packages"], *(_installed(tool) - before)}))
    if "haproxy" in programs:
        # Debian starts the package's own instance, which would have nothing to do.
        systemctl("disable", "--now", "haproxy.service")


def stale_plugins(version: str | None, from_distribution: bool) -> dict[str, str]:
    """Target to source. A pod network may bring its own build of a plugin, so one is replaced only by a new release."""
    source = folder("cni_plugins", version) if version else _distribution_plugins() if from_distribution else None
    if not source or not os.path.isdir(source):
        return {}
    ledger = read_ledger()
    renewed = ledger["plugins"] if ledger["plugins_from"] != source else []
    plugins = {f"{CNI_FOLDER}/{name}": f"{source}/{name}" for name in sorted(os.listdir(source))}
    return {target: origin for target, origin in plugins.items() if target in renewed or not os.path.exists(target)}


def copy_plugins(plugins: dict[str, str]) -> None:
    """Copies, not links: pod networks write into this folder from containers, where a link would dangle."""
    _write_ledger(plugins=sorted({*read_ledger()["plugins"], *plugins}))
    for target, origin in plugins.items():
        with open(origin, "rb") as file:
            write_atomically(target, file.read(), 0o755)
    _write_ledger(plugins_from=os.path.dirname(next(iter(plugins.values()))))


def renew_plugins() -> None:
    """Their source has changed, though its folder has not."""
    _write_ledger(plugins_from=None)


def provide(programs: Sequence[str], cni_plugins: str | None, check_mode: bool = False) -> bool:
    """Whether anything was missing."""
    if (missing := lacking(programs)) and not check_mode:
        install(missing)
    if (plugins := stale_plugins(cni_plugins, "cni_plugins" in programs)) and not check_mode:
        copy_plugins(plugins)
    return bool(missing or plugins)


def uninstall() -> list[str]:
    """Returns the packages that stay because something else has come to need them."""
    ledger, tool = read_ledger(), manager()
    for path in ledger["plugins"]:
        remove(path)
    if not tool or not (names := sorted(_installed(tool) & set(ledger["packages"]))):
        return []
    # Unlike apt-get and dnf, these never take a dependent package with them.
    package_manager.run([*(["rpm", "-e"] if tool == "dnf" else ["dpkg", "--purge"]), *names], check=False)
    kept = sorted(_installed(tool) & set(names))
    if kept and tool == "apt-get":
        run(["dpkg", "--set-selections"], stdin="".join(f"{name} install\n" for name in kept))
    return kept
