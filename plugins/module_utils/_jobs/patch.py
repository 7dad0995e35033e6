"""Private to slipway.kube. Plans `patch`: package updates or the configuration's own command, and the reboots."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._base import os_versions, validation
from .._base.json_data import Json
from .._base.wording import by_message, listing
from .._kube import membership
from .._model.drift_check import OsUpdates
from .._model.host import Host
from .._model.plan import Plan
from .._model.refusals import coded
from .._model.situation import Situation
from .._model.steps.base import Step
from .._model.steps.hosts import OsAwaitEnd, OsConfirm, OsReboot, OsStart
from .._osc import schema
from .._osc.document import merge
from .._rollout import maintenance, steps
from .._rollout.maintenance import os_step

# As long as kubeadm may take.
_UPDATE_SECONDS = 1500
_ADVICE = "The batch stays cordoned, and the next run starts with it."


def plan_patch(situation: Situation) -> Plan:
    plan = Plan(problems=maintenance.refusals(situation, ours_only=False))
    hosts = [host for host in situation.selected if host.facts and membership.is_member(host, situation)]
    documents = {host.name: merge(host.settings.os_configs) for host in hosts}
    plan.problems += coded(
        "InvalidConfiguration",
        by_message((name, problem) for name, document in documents.items() for problem in _faults(document)),
    )
    if plan.problems or not situation.live:
        return plan
    updates = {name: _update(document) for name, document in documents.items()}
    if not situation.drift_checked:
        return Plan(work={name: {"mode": "check_os", "update": update} for name, update in updates.items()}, again=True)

    maintenance.left_out(situation, hosts, plan)
    checked = {host.name: host.drift_check.os for host in hosts if host.drift_check.os}
    plan.problems += coded(
        "OsUpdateImpossible",
        by_message((name, text) for name, seen in checked.items() for text in _obstacles(updates[name], seen)),
    )
    resumed = {host.name for host in hosts if maintenance.cordoned_by(situation, host) == "patch"}
    due = {name: words for name, seen in checked.items() if (words := _due(updates[name], seen, name in resumed))}
    # Whether an update needs a reboot is known only afterwards.
    plan.problems += coded(
        "NextBootUnsafe", by_message((name, problem) for name in due for problem in checked[name]["boot_problems"])
    )
    plan.summary = by_message(due.items())
    plan.warnings += by_message(
        (name, f"patch leaves {listing(seen['held'])} as it is, though there is an update.")
        for name, seen in checked.items()
        if seen["held"]
    )
    for name in due:
        updates[name]["packages"] = checked[name]["packages"]
    servers = [host for host in situation.control_planes if membership.is_member(host, situation)]

    def acts(batch: Sequence[Host], _drained: Sequence[Host], _first: bool) -> Iterator[Step]:
        patience = max(host.settings.reboot_timeout for host in batch)
        longest = max(patience, _UPDATE_SECONDS)
        yield os_step(OsStart, "Start the update on {}", batch, 0, updates, _ADVICE)
        yield os_step(OsAwaitEnd, "Wait for the update on {}", batch, longest, updates, _ADVICE)
        # An update may take minutes. The only API server may be in its own reboot.
        if not batch[0].control_plane or len(servers) > 1:
            peers = servers if batch[0].control_plane else []
            yield from steps.check_quorum_without(batch[0], peers, "a reboot, if one is needed")
        yield os_step(OsReboot, "Reboot {}, if that is needed", batch, patience, advice=_ADVICE)
        yield os_step(OsConfirm, "Confirm the boot and version of {}", batch, patience, advice=_ADVICE)

    maintenance.Maintenance("patch", situation, situation.live, plan).roll(dict.fromkeys(due, "drain"), acts)
    return plan


def _parts(document: Json) -> tuple[Json, Json]:
    return document["spec"].get("inPlaceUpdates", {}), document.get("status", {}).get("inPlaceUpdates", {})


def _faults(document: Json) -> Iterator[str]:
    wanted, how = _parts(document)
    problems = [
        *validation.problems(wanted, schema.IN_PLACE, "spec.inPlaceUpdates"),
        *validation.problems(how, schema.IN_PLACE_STATUS, "status.inPlaceUpdates"),
    ]
    if not problems and (how or wanted) and not os_versions.numbers(wanted.get("operatingSystemVersion", "")):
        problems.append("spec.inPlaceUpdates.operatingSystemVersion: must be a version, or no update can be confirmed.")
    return (f"slipway_os_configs: {problem}" for problem in problems)


def _update(document: Json) -> Json:
    wanted, how = _parts(document)
    command = [how["osUpdate"]["command"], *how["osUpdate"].get("args", [])] if how.get("osUpdate") else []
    return {"command": command, "version": wanted.get("operatingSystemVersion")}


def _is_behind(update: Json, seen: OsUpdates) -> bool:
    return bool(update["version"]) and not os_versions.is_running(update["version"], seen["versions"])


def _obstacles(update: Json, seen: OsUpdates) -> Iterator[str]:
    if not _is_behind(update, seen):
        return
    if not seen["versions"]:
        yield "/etc/os-release names no version, so an update could not be confirmed."
    elif os_versions.numbers(seen["versions"][0]) > os_versions.numbers(update["version"]):
        yield f"runs {seen['versions'][0]}, and operatingSystemVersion {update['version']} would be a downgrade."
    elif not update["command"]:
        yield f"runs {seen['versions'][0]}, not {update['version']}, and there is no status.inPlaceUpdates.osUpdate."
    elif not seen["runnable"]:
        yield f"cannot run {update['command'][0]}. If slipway_os_configs has it, run slipway.kube.configure first."


def _due(update: Json, seen: OsUpdates, resumed: bool) -> str:
    if _is_behind(update, seen):
        return f"drain, and update from {(seen['versions'] or ['?'])[0]} to {update['version']}."
    if seen["packages"]:
        return f"drain, update {listing(seen['packages'])}, and reboot{'' if seen['reboot'] else ' if that needs it'}."
    if seen["reboot"]:
        return "drain, and reboot, as the host asks."
    return "finish what an earlier run began." if seen["unfinished"] or resumed else ""
