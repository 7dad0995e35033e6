"""Private to slipway.kube. A component that emulates an older minor counts as that minor, as KEP-4330 has it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._base.json_data import Json
from .._base.versions import parse_version, readable
from .._base.wording import listing
from .._model.host import Host
from .._model.trial import EMULATION_FLAG, Trial

# Before it, the binaries offer no older minor, and /version does not tell what they emulate.
FIRST_MINOR = 33


def minor_in(value: str) -> str | None:
    """The flag's value is such as `1.33`, or `wardle=1.2,kube=1.33`."""
    found = re.findall(r"(?:^|,)\s*(?:kube=)?v?(1\.\d+)", value)
    return found[-1] if found else None


def minor_of_container(container: Json) -> str | None:
    words = " ".join([*(container.get("command") or ()), *(container.get("args") or ())])
    return minor_in(",".join(re.findall(rf"--{EMULATION_FLAG}[= ](\S+)", words)))


def counted_as(binary: str, minor: str | None) -> str:
    """No patch is emulated, so it is the minor's first."""
    own, emulated = readable(binary), readable(f"{minor}.0")
    return str(emulated) if own and emulated and emulated.minor < own.minor else binary


def reported_in(answer: Json) -> str:
    """From an API server's /version."""
    return counted_as(answer.get("gitVersion", ""), f"{answer.get('emulationMajor')}.{answer.get('emulationMinor')}")


def version_on(host: Host, component: str) -> str | None:
    """What a component that has answered behaves as."""
    binary, minor, trial = host.components[component]["version"], host.facts.emulated.get(component), host.facts.trial
    if binary and trial and (minor or trial["stage"] == "ending"):
        return trial["base"]
    return binary and counted_as(binary, minor)


def trial_on(hosts: Sequence[Host]) -> Trial | None:
    return next((host.facts.trial for host in hosts if host.facts.trial), None)


def is_committed(hosts: Sequence[Host], version: str) -> bool:
    """Whether that minor may have run without emulation, and so have written what no older one reads."""
    minor = parse_version(version).minor
    begun = (readable(each) for host in hosts for each in (host.facts.attempted, host.facts.migrated))
    untried = (readable(host.facts.api_image_tag) for host in hosts if "kube-apiserver" not in host.facts.emulated)
    announced = any(host.facts.trial and host.facts.trial["stage"] == "committing" for host in hosts)
    return any(each and each.minor >= minor for each in (*begun, *untried)) or (
        announced and not all(host.facts for host in hosts)
    )


def both_ways(version: str) -> str:
    return f"Run upgrade to {version} without slipway_trial to commit it, or rollback to take it back."


def describe(hosts: Sequence[Host]) -> list[str]:
    """Of the control-plane hosts."""
    lines = list(not_ours(hosts))
    if trial := trial_on(hosts):
        where = listing(host.name for host in hosts if host.facts.trial)
        committed = is_committed(hosts, trial["version"])
        way_on = "Its commit has begun: run upgrade to finish it." if committed else both_ways(trial["version"])
        lines.append(f"{trial['version']} is on trial on {where}, and behaves as {trial['base']}. {way_on}")
    return lines


def not_ours(hosts: Sequence[Host]) -> list[str]:
    found = [(host.name, minor) for host in hosts if not host.facts.trial for minor in _older_minors(host)]
    if not found:
        return []
    return [
        f"The control plane on {listing(dict(found))} emulates {min(dict(found).values())}, by an --{EMULATION_FLAG} "
        "that is no trial of ours. Take that flag out, to go on to its binaries' own version."
    ]


def _older_minors(host: Host) -> list[str]:
    tag = host.facts.api_image_tag
    return [minor for minor in host.facts.emulated.values() if counted_as(tag, minor) != tag]


def is_on_its_way(hosts: Sequence[Host], wanted: str) -> bool:
    """During a trial, slipway_version may already name where the upgrade is going."""
    trial = trial_on(hosts)
    return bool(trial and int(wanted.split(".")[1]) >= parse_version(trial["version"]).minor)
