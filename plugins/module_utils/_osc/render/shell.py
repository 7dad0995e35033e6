"""Private to slipway.kube. The POSIX shell commands that the bash and cloud-init formats share. Pure."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterable, Iterator

from ..unit_rules import NEEDS_NO_ENABLING, waves
from .actions import Plan, Unit

# Waiting for a unit that itself waits for the end of cloud-init, which is running us, would never end.
_RUN = (
    'run() { verb=$1; shift; case $(systemctl list-dependencies --after --all --plain "$@") in '
    '*cloud-final.service*) systemctl --no-block "$verb" "$@";; *) systemctl "$verb" "$@";; esac; }'
)


def link_commands(plan: Plan, quote: Callable[[str], str]) -> Iterator[str]:
    for path, target in plan.links.items():
        yield f"mkdir -p {quote(os.path.dirname(path))}; ln -sfT -- {quote(target)} {quote(path)}"


def unit_commands(plan: Plan) -> Iterator[str]:
    """For a shell that stops at the first failure, once the files are written."""
    if not plan.units and not any("/systemd/system" in path for path in (*plan.links, *(f.path for f in plan.files))):
        return
    yield from _retire(plan.units)
    yield from _enable([unit for unit in plan.units if unit.goal.enabled])
    yield "systemctl daemon-reload"
    yield from _start(plan.units)


def _retire(units: list[Unit]) -> Iterator[str]:
    """A unit that the host does not have is as stopped and disabled as it can be."""
    for wave in reversed(_waves([unit for unit in units if unit.goal.running is False])):
        for unit in wave:
            name = _names([unit])
            yield f"case $(systemctl is-active {name}) in inactive) ;; *) systemctl stop {name};; esac"
    for unit in units:
        if unit.goal.enabled is False:
            name = _names([unit])
            yield f"case $(systemctl is-enabled {name}) in enabled) systemctl disable --no-reload {name};; esac"


def _enable(units: list[Unit]) -> Iterator[str]:
    if ours := [unit for unit in units if unit.ours]:
        yield f"systemctl enable --no-reload {_names(ours)}"
    if theirs := [unit for unit in units if not unit.ours]:
        settled = "|".join(NEEDS_NO_ENABLING)
        yield (
            f'for unit in {_names(theirs)}; do case $(systemctl is-enabled "$unit") in '
            f'{settled}) ;; *) systemctl enable --no-reload "$unit";; esac; done'
        )


def _start(units: list[Unit]) -> Iterator[str]:
    if starting := [unit for unit in units if unit.goal.running is not False]:
        yield _RUN
    for wave in _waves(starting):
        for unit in wave:
            if unit.goal.running is None:
                yield f"if systemctl -q is-active {_names([unit])}; then run restart {_names([unit])}; fi"
        for verb, stale in (("restart", True), ("start", False)):
            if chosen := [unit for unit in wave if unit.goal.running and unit.stale == stale]:
                yield f"run {verb} {_names(chosen)}"


def _waves(units: list[Unit]) -> list[list[Unit]]:
    return [[unit for unit in units if unit.name in wave] for wave in waves([unit.name for unit in units])]


def _names(units: Iterable[Unit]) -> str:
    return shlex.join(unit.name for unit in units)
