"""Private to slipway.kube. Plans `defragment`, and says how full etcd is."""

from __future__ import annotations

from .._base.wording import listing, with_verb
from .._kube import membership
from .._kube.quorum import member_name, member_on
from .._model.facts import EtcdMember, EtcdState
from .._model.plan import Plan
from .._model.refusals import coded
from .._model.situation import Situation
from .._model.steps.node_actions import ClearAlarms, Compact, Defragment


def _states(situation: Situation) -> tuple[list[EtcdMember], dict[str, EtcdState]]:
    """The members, and by id what those that answered said of themselves."""
    facts = [host.facts for host in situation.control_planes]
    members = next((each.etcd_members for each in facts if each.etcd_members), [])
    return members, {state["id"]: state for each in facts for state in each.etcd_states if "id" in state}


def _size(state: EtcdState) -> str:
    return f"{state['size'] / 2**20:.0f} MiB ({state['in_use'] / 2**20:.0f} in use)"


def describe(situation: Situation) -> list[str]:
    members, states = _states(situation)
    sizes = [
        f"{member_name(each)} {_size(states[each['id']]) if each['id'] in states else 'unknown'}" for each in members
    ]
    alarms = sorted({alarm for state in states.values() for alarm in state["alarms"]})
    advice = " It takes no writes: run slipway.kube.defragment." * ("NOSPACE" in alarms)
    verdict = f"It has the alarm {listing(alarms)}.{advice}" if alarms else "No alarm."
    return [f"etcd: {', '.join(sizes)}. {verdict}"] if members else []


def plan_defragment(situation: Situation) -> Plan:
    plan = Plan()
    members, states = _states(situation)
    alarms = {alarm for state in states.values() for alarm in state["alarms"]}
    if not members:
        plan.problems += membership.unread(situation.control_planes)
        plan.refuse("ControlPlaneUnhealthy", "No etcd member is part of a quorum. See slipway.kube.status.")
    if down := [member_name(each) for each in members if each["id"] not in states or states[each["id"]]["error"]]:
        plan.refuse(
            "QuorumAtRisk",
            f"etcd cannot do without a member while {with_verb(down, 'does')} not answer. Repair or remove each.",
        )
    if others := sorted(alarms - {"NOSPACE"}):
        plan.refuse(
            "ControlPlaneUnhealthy",
            f"etcd has the alarm {listing(others)}, which this does not cure. Replace that member.",
        )
    if plan.problems:
        return plan

    def is_due(state: EtcdState) -> bool:
        return bool(alarms) or state["size"] - state["in_use"] > max(state["size"] // 10, 2**20)

    helper = next(host for host in situation.control_planes if host.facts.etcd_members)
    named = [member_on(host, members, situation) for host in situation.selected] if not situation.whole else members
    if alarms and (missed := [member_name(each) for each in members if each not in named]):
        return Plan(
            problems=coded(
                "LeftOut", [f"The alarm NOSPACE needs every member, and this run leaves out {listing(missed)}."]
            )
        )
    due = sorted(
        (each for each in members if each in named and is_due(states[each["id"]])),
        key=lambda each: states[each["id"]]["leader"],
    )
    plan.summary = [f"Defragment {member_name(each)}, which has {_size(states[each['id']])}." for each in due]
    plan.steps += [Compact("Drop etcd's history", helper.name)] if alarms else []
    for each in due:
        title = f"Defragment {member_name(each)}"
        plan.steps.append(Defragment(title, helper.name, member_name(each), each["id"], helper.settings.node_timeout))
    if alarms:
        plan.summary.append("Clear the alarm NOSPACE.")
        plan.steps.append(ClearAlarms("Clear the alarm NOSPACE", helper.name))
    if due and len(members) == 1:
        plan.warnings.append("The API pauses while its only etcd member is defragmented.")
    plan.host_locks = [host.name for host in situation.control_planes if host.selected and host.facts and due]
    return plan
