"""Private to slipway.kube. Changes etcd's members, from any control-plane host. Each change checks the quorum anew."""

from __future__ import annotations

from collections.abc import Iterator

from ..._base.errors import SlipwayError
from ..._base.wording import listing
from ..._kube.quorum import member_name, shrinking_obstacle
from ..._model.facts import EtcdMember, EtcdState
from ..._system.waiting import await_none
from . import etcd

_DEFRAGMENT_SECONDS = 900


def _members() -> list[EtcdMember]:
    members = etcd.members(etcd.serving())
    started = [member for member in members if member["url"]]
    for member, state in zip(started, etcd.states([member["url"] for member in started])):
        # Another member may have taken over a dead one's address.
        is_itself = state.get("id") == member["id"]
        member["healthy"] = is_itself and not state["error"]
        member["state"] = state if is_itself else {"error": state["error"]}
    return members


def _state(member: EtcdMember) -> EtcdState:
    return member.get("state", {})


def _relieve(member: EtcdMember, members: list[EtcdMember]) -> None:
    """Spares the cluster an election."""
    heirs = [other for other in members if other is not member and other.get("healthy") and not other["learner"]]
    if _state(member).get("leader") and heirs:
        etcd.ask(member["url"], "maintenance/transfer-leadership", {"targetID": heirs[0]["id"]}, timeout=30)


def remove(member_id: str, only_if_dead: bool = False) -> bool:
    members = _members()
    if not (leaving := next((member for member in members if member["id"] == member_id), None)):
        return False
    if only_if_dead and leaving.get("healthy"):
        raise SlipwayError(f"etcd's member {member_name(leaving)} still works, so it is another machine. It stays.")
    if obstacle := shrinking_obstacle(members, leaving):
        raise SlipwayError(f"etcd's member {member_name(leaving)} stays: {obstacle}")
    _relieve(leaving, members)
    url = next(member["url"] for member in members if member is not leaving and member.get("healthy"))

    def refusals() -> Iterator[str]:
        """etcd refuses until its members have been in touch for some seconds."""
        if any(member["id"] == member_id for member in etcd.members(url)):
            etcd.ask(url, "cluster/member/remove", {"ID": member_id}, timeout=15)
        yield from filter(None, [etcd.state_of(url)["error"]])

    await_none(refusals, 60, "The member is not removed")
    return True


def _await_all(timeout: float) -> list[EtcdMember]:
    def faults() -> Iterator[str]:
        return (f"{member_name(each)}: {_state(each).get('error')}" for each in _members() if not each.get("healthy"))

    await_none(faults, timeout, "Not all of etcd's members work")
    return _members()


def compact() -> bool:
    """The API server's own compaction needs a write, which a full etcd refuses."""
    url = etcd.serving()
    try:
        etcd.ask(url, "kv/compaction", {"revision": etcd.state_of(url)["revision"], "physical": True}, timeout=600)
    except SlipwayError as error:
        if "has been compacted" not in str(error):
            raise
        return False
    return True


def defragment(member_id: str, timeout: float) -> bool:
    """The member answers nothing meanwhile, so all the others must."""
    members = _await_all(timeout)
    if not (member := next((each for each in members if each["id"] == member_id), None)):
        raise SlipwayError("The member has left etcd since the plan was made. Run defragment again.")
    _relieve(member, members)
    etcd.ask(member["url"], "maintenance/defragment", timeout=_DEFRAGMENT_SECONDS)
    _await_all(timeout)
    return True


def clear_alarms() -> bool:
    """Only NOSPACE, and only if it stays cleared."""
    url = etcd.serving()
    raised = etcd.ask(url, "maintenance/alarm", {"action": "GET"}).get("alarms", [])
    for alarm in (full := [each for each in raised if each["alarm"] == "NOSPACE"]):
        etcd.ask(url, "maintenance/alarm", {**alarm, "action": "DEACTIVATE"})
    for member in (members := _members()):
        try:
            # Each member checks a write against its own quota. This one changes nothing.
            etcd.ask(member["url"], "lease/grant", {"TTL": 5}, timeout=15)
        except SlipwayError as error:
            sizes = listing(f"{member_name(each)} {_state(each).get('size', 0) // 2**20} MiB" for each in members)
            raise SlipwayError(
                f"etcd still takes no write ({sizes}). Delete objects, or raise its quota-backend-bytes, and run this "
                f"again. {error}"
            ) from None
    return bool(full)
