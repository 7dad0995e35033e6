"""Private to slipway.kube. The steps, through the cluster's API, that replace nodes."""

from __future__ import annotations

import base64
import hashlib
import ssl
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...module_utils._api import tokens
from ...module_utils._api.lock import Lock
from ...module_utils._api.pools import invitations, owned, pool_nodes
from ...module_utils._base.json_data import Json
from ...module_utils._nodespec import first_boot
from ...module_utils._system.tls import first_certificate
from .. import _access
from .agent_bundle import bundle

_SEED = Path(__file__).parents[2] / "module_utils/_node/agent/seed.py"


class MachineSteps:
    def __init__(self, lock: Lock, context: Mapping[str, Any]) -> None:
        self._lock, self._api, self._context = lock, lock.api, context

    def invite(self, blueprint: Json, machines: Sequence[Json]) -> Json:
        spec, program = blueprint["pool"]["spec"], base64.b64encode(bundle("_node/agent/joining.py")).decode()
        authority = ssl.PEM_cert_to_DER_cert(first_certificate(tokens.authority(self._api)))
        common = {"servers": first_boot.servers(blueprint), "authority_sha256": hashlib.sha256(authority).hexdigest()}
        seeded = []
        for machine in machines:
            order = {**first_boot.order(blueprint, machine["name"], machine["zone"]), "program": program}
            # The provider may take its time before the wait begins.
            seed = invitations.invite(self._api, machine["name"], order, spec["join_timeout"] + 60 * len(machines))
            text = first_boot.user_data(spec["user_data"], {**common, **seed}, _SEED.read_text(encoding="utf-8"))
            seeded.append({**machine, "user_data": text})
        return {"changed": True, "machines": seeded}

    def disinvite(self, names: Sequence[str]) -> Json:
        return {"changed": invitations.revoke(self._api, names)}

    def await_machines(self, marks: Mapping[str, Json], timeout: int) -> Json:
        pool_nodes.await_joined(self._lock, marks, timeout)
        return {"changed": True}

    def enlist(self, marks: Mapping[str, Json]) -> Json:
        pool_nodes.enlist(self._api, marks)
        return {"changed": True}

    def condemn(self, marks: Mapping[str, Json], others: Sequence[str], floor: int) -> Json:
        pool_nodes.condemn(self._api, marks, others, floor)
        return {"changed": True}

    def delete_claims(self, **given: Any) -> Json:
        owned.delete_claims(self._lock, **given)
        return {"changed": True}

    def check_successors(self, pool: str, known: Sequence[str], version: str) -> Json:
        owned.check_successors(self._api, pool, known, version)
        return {}

    def roll_deployment(self, **given: Any) -> Json:
        owned.roll_deployment(self._lock, _access.management(self._context, self._api), **given)
        return {"changed": True}
