"""Private to slipway.kube. What each kind of step can do to a cluster. The gate lets no other kind run."""

from __future__ import annotations

from enum import IntEnum

from .._base.json_data import Json
from .levels import exceeds


class Effect(IntEnum):
    READS = 0
    # It writes objects in the API or files of our own, and no node's service changes.
    RECORDS = 1
    CHANGES = 2
    # It takes a control-plane member away for a moment. On a worker, it only changes.
    RESTARTS = 3
    DISTURBS = 4
    ERASES = 5


_KINDS = {
    Effect.READS: """
        hold checkpoint control_plane credentials check_successors await_addons await_boot await_dns await_end
        await_gates await_machines await_nodes await_proxies await_ssh await_workloads confirm confirm_certificates
        confirm_nodes confirm_restored wait
    """,
    Effect.RECORDS: """
        accept batch_hook clear_alarms clear_leftovers compact create disinvite enlist export label move_proxy network
        offer owe_hook pool remember_route remember_settings revoke revoke_agent_token shelve_backup shield snapshot
        take_backup take_lock token uncordon unpack_backup upload_certs upload_config warn withdraw
    """,
    Effect.CHANGES: """
        balance defragment enrol enrol_kubelet init install join node_hook release_to_agents restart sign_certificates
    """,
    Effect.RESTARTS: "change load_certificates retire upgrade_apply upgrade_node",
    Effect.DISTURBS: "condemn drain reboot reboot_configured repair start stop_control_plane switch",
    Effect.ERASES: "delete delete_claims forget machine remove_member reset roll_deployment start_restored",
}
EFFECTS = {kind: effect for effect, kinds in _KINDS.items() for kind in kinds.split()}


def kind_of(step: Json) -> str:
    if step["runner"] == "kubeadm":
        return step["arguments"]["command"]
    return step.get("action") or step.get("phase") or step["runner"]


def effect_of(step: Json) -> Effect:
    levels = [step.get("level", "none"), *(release["allow"] for release in _releases(step).values())]
    return Effect.DISTURBS if any(exceeds(level, "restart") for level in levels) else EFFECTS[kind_of(step)]


def targets_of(step: Json) -> list[str]:
    """The hosts or Nodes that it acts on. One that removes or defragments a member only goes through its host."""
    if "member" in step:
        return [step["member"]]
    named = step.get("hosts") or _releases(step) or step.get("arguments", {}).get("names")
    return [step["host"]] if "host" in step else list(named or (each["name"] for each in step.get("machines", ())))


def _releases(step: Json) -> dict[str, Json]:
    """By Node, what its agent is allowed to do."""
    return (step.get("release") or step.get("arguments", {})).get("releases", {})
