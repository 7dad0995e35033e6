"""Private to slipway.kube. Plans `remediate`: restart what is dead on unhealthy nodes, within the checks' limits."""

from __future__ import annotations

from . import membership, steps
from .health import default_policy, evaluate_health
from .model import Host, Json, Plan, Situation, is_cordoned, is_our_cordon


def plan_remediate(situation: Situation) -> Plan:
    live, settings = situation.live, situation.settings
    if not live:
        return Plan(problems=[membership.no_api(situation)])
    plan = Plan(problems=membership.strangers(situation))
    if live.lock_holder and not settings["break_lock"]:
        plan.summary.append(f"Standing aside: the cluster is locked by {live.lock_holder}.")
        return plan

    hosts = {host.node_name: host for host in situation.hosts}
    expected = {name: host.labels for name, host in hosts.items() if host.facts.get("joined", True)}
    wanted: dict[str, str] = {}
    held_back: set[str] = set()
    for policy in settings["health_checks"] or [default_policy(settings["unhealthy_after"], settings["max_unhealthy"])]:
        name = (policy.get("metadata") or {}).get("name", "unnamed")
        result = evaluate_health(
            policy,
            list(live.nodes.values()),
            now=situation.now,
            hosts=expected,
            source=f"Health check {name}",
            floor_of_one=not settings["health_checks"],
        )
        plan.warnings += result["warnings"]
        plan.summary.append(
            f"Health check {name}: {result['current_healthy']} of {result['expected_machines']} healthy."
        )
        plan.summary += [_describe(row) for row in result["targets"] if row["verdict"] in ("unhealthy", "pending")]
        wanted.update(dict.fromkeys(result["to_remediate"], name))
        if not result["remediation_allowed"]:
            held_back.update(row["name"] for row in result["targets"])
            plan.warnings.append(f"Health check {name} repairs nothing. {result['message']}")
    for name in sorted(wanted.keys() - held_back):
        if name not in hosts:
            plan.warnings.append(f"{name} was left alone: it is not among this run's hosts.")
        else:
            _repair(situation, hosts[name], plan)
    return plan


def _describe(row: Json) -> str:
    return f"{row['name']} is {row['verdict']}: {row['message']}"


def _repair(situation: Situation, host: Host, plan: Plan) -> None:
    node = situation.node(host) or {}
    dead = [name for name, state in host.facts.get("services", {}).items() if state not in ("active", "absent")]
    if not host.selected:
        plan.warnings.append(f"{host.name} was left alone: it is not among this run's hosts.")
    elif host.control_plane and not host.settings["remediate_control_plane"]:
        plan.warnings.append(
            f"{host.name} was left alone: it is a control-plane node. See slipway_remediate_control_plane."
        )
    elif is_cordoned(node) and not is_our_cordon(node):
        plan.warnings.append(f"{host.name} was left alone: someone else has cordoned it.")
    elif not host.facts:
        plan.shortfalls.append(f"{host.name} cannot be repaired: {host.error}")
    elif node and not dead:
        plan.shortfalls.append(f"{host.name} cannot be repaired by a restart: its kubelet and containerd are running.")
    else:
        # Only a kubelet that starts registers its Node.
        services = dead if node or "kubelet" in dead else [*dead, "kubelet"]
        plan.summary.append(f"Restart {' and '.join(services)} on {host.name}.")
        plan.steps += [steps.restart(host, services), steps.await_nodes([host], f"Wait until {host.name} is Ready")]
        if not node and (change := steps.node_change(host, None)):
            plan.steps.append(steps.in_cluster("label", f"Label {host.name} again", changes={host.node_name: change}))
