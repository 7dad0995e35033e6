"""Private to slipway.kube. Units that run once, to do what an Ignition config cannot say. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..document import refuse
from ..unit_rules import CONTAINERD, FOLDER, KUBELET
from .actions import Plan

MODES, STATES = "slipway-first-boot-modes.service", "slipway-first-boot.service"


def first_boot_units(plan: Plan) -> dict[str, str]:
    """Each one's name and text."""
    taken = {*plan.links, *(file.path for file in plan.files)}
    clashes = [name for name in (MODES, STATES) if f"{FOLDER}/{name}" in taken]
    refuse("OperatingSystemConfig", [f"{name}: the ignition format needs this name. Take another." for name in clashes])
    return dict([*_modes(plan), *_states(plan)])


def _modes(plan: Plan) -> Iterator[tuple[str, str]]:
    """Ignition drops the setuid, setgid and sticky bits before version 3.6 of its format."""
    commands = [f"chmod {file.mode:04o} {_quote(file.path)}" for file in plan.files if file.mode & 0o7000]
    if commands:
        early = ["DefaultDependencies=no", "After=local-fs.target", "Before=sysinit.target"]
        yield MODES, _run_once(MODES, early, commands, "sysinit.target")


def _states(plan: Plan) -> Iterator[tuple[str, str]]:
    """Ignition only enables and disables. Wants= joins the boot's own jobs, so nothing is started twice."""
    running = [unit.name for unit in plan.units if unit.goal.running]
    stopped = [unit for unit in plan.units if unit.goal.running is False]
    relations = [f"Wants={' '.join(running)}"] if running else []
    if KUBELET in running:
        relations += [f"After={CONTAINERD}", f"Before={KUBELET}"]
    commands = [f"systemctl enable --no-reload {_quote(unit.name)}" for unit in stopped if unit.goal.enabled]
    # Ignition cannot disable a template's instance.
    instances = [unit for unit in stopped if unit.goal.enabled is False and "@" in unit.name]
    commands += [f"-systemctl disable --no-reload {_quote(unit.name)}" for unit in instances]
    # Something else may have pulled one in, or the host may not have it.
    commands += [f"-systemctl stop --no-block {_quote(unit.name)}" for unit in stopped]
    if running or stopped:
        yield STATES, _run_once(STATES, relations, commands, "multi-user.target")


def _run_once(name: str, relations: list[str], commands: list[str], target: str) -> str:
    starts = [f"ExecStart={command}" for command in (*commands, f"systemctl disable --no-reload {name}")]
    return "\n".join(["[Unit]", *relations, "[Service]", "Type=oneshot", *starts, "[Install]", f"WantedBy={target}\n"])


def _quote(word: str) -> str:
    """For systemd's command lines, which expand % and $ even in quotes."""
    escaped = re.sub(r"[^\w/.@%$-]", _as_bytes, word, flags=re.ASCII)
    return escaped.replace("%", "%%").replace("$", "$$")


def _as_bytes(match: re.Match[str]) -> str:
    return "".join(f"\\x{byte:02x}" for byte in match[0].encode())
