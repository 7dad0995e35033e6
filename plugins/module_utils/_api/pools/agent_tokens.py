"""Private to slipway.kube. Moves the agents of an earlier release from their pool's token to their nodes' Secrets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._base.wording import listing
from ..._model.node_objects import record_on
from ..._model.steps.agents import Release
from ..._nodespec.agent_config import handover, with_hash
from ..._nodespec.agent_protocol import (
    NAMESPACE,
    REPORT,
    SECRETS,
    SLOTS,
    config_of,
    node_secret,
    offers_in,
    pack,
    uses_token,
)
from .. import nodes
from ..client.connection import Connection
from ..lock import Lock
from . import agents


def _report(api: Connection, node: str) -> Json:
    return record_on(api.find(f"{nodes.NODES}/{node}"), REPORT)


def hand_over(lock: Lock, releases: Mapping[str, Release], reboot_timeout: int) -> None:
    """Such an agent cannot read what it is to be released to, so it gets the new program first."""
    api = lock.api
    groups: dict[tuple[str, str], dict[str, Release]] = defaultdict(dict)
    for name, release in releases.items():
        if uses_token(report := _report(api, name)):
            own = offers_in(api.find(f"{SECRETS}/{node_secret(name)}") or {})
            if not (wanted := with_hash(own, release["hash"])):
                raise SlipwayError(f"The Secret {NAMESPACE}/{node_secret(name)} has changed under this run. Run again.")
            document = handover(with_hash(own, report["hash"]), wanted, report["hash"])
            groups[config_of(wanted)["secret"], pack(document)][name] = {**release, "hash": report["hash"]}
    for (secret, packed), group in groups.items():
        if not api.find(f"{SECRETS}/{secret}.token"):
            raise SlipwayError(
                f"The agent of {listing(group)} is of an earlier release, and its token is gone. "
                "Run slipway.kube.configure once with SSH to it."
            )
        api.patch(f"{SECRETS}/{secret}", {"data": {"next": packed}})
        agents.release(lock, group, reboot_timeout)


def revoke(api: Connection, secret: str, users: Sequence[str]) -> tuple[bool, list[str]]:
    """Returns whether anything changed, and the `users` that have not moved. Their token reads an empty Secret."""
    path = f"{SECRETS}/{secret}"
    if left := [name for name in users if uses_token(_report(api, name))]:
        if filled := bool(offers_in(api.find(path) or {})):
            api.patch(path, {"data": dict.fromkeys(SLOTS)})
        return filled, left
    accounts = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts"
    # The shared Secret goes last, since it is how the next run would find the rest.
    for each in (f"{path}.token", *(f"{kind}/{secret}" for kind in (accounts, agents.BINDINGS, agents.ROLES)), path):
        api.delete(each)
    return True, []
