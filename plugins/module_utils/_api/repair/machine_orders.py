"""Private to slipway.kube. Changes Machines: hands them over for repair, or keeps other repairers off them."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ..._base.json_data import Json, section
from ..._health.assessment import OUR_SKIP, Assessment, annotations_of
from ..._health.machine_repair import Order, nodes_at_stake, request_for
from ..._health.schema import OPENSHIFT
from ..._health.targets import EXTERNAL, SKIP
from ..._model.cluster import Cluster
from ..._model.settings import Settings
from ..client.connection import Connection
from ..nodes import pods_on
from ..workloads import read_local_volumes
from .machines import machines_root


def _path(machine: Json) -> str:
    metadata = machine["metadata"]
    return f"/apis/{machine['apiVersion']}/namespaces/{metadata['namespace']}/machines/{metadata['name']}"


def read_stakes(api: Connection, live: Cluster, assessment: Assessment, settings: Settings) -> None:
    """What the deletion of an unhealthy Machine would destroy."""
    if names := nodes_at_stake(assessment):
        live.pods = [*(pod for pod in live.pods if pod["spec"].get("nodeName") not in names), *pods_on(api, names)]
        if not settings.abandon_local_volumes:
            live.local_volumes = read_local_volumes(api)


def carry_out(own: Connection, management: Callable[[], Connection], order: Order) -> None:
    api = own if order.machine["apiVersion"] == OPENSHIFT else management()
    if order.action == "delete":
        api.request("DELETE", _path(order.machine), {"preconditions": {"uid": order.machine["metadata"]["uid"]}})
    elif order.action == "annotate":
        api.patch(_path(order.machine), {"metadata": {"annotations": {EXTERNAL: ""}}})
    elif order.action == "request":
        api.request("POST", order.watch.requests_path, request_for(order.watch.template, order.machine))
    else:
        api.delete(f"{order.watch.requests_path}/{order.name}")


def shield(api: Connection, node_names: Collection[str], wanted: bool) -> bool:
    """Cluster API must not replace a node that we have taken down on purpose. The user's own annotation stays."""
    root, changed = machines_root(api), False
    for machine in api.items(f"{root}/machines") if root else ():
        present = annotations_of(machine).get(SKIP)
        ours = section(machine, "status", "nodeRef").get("name") in node_names
        if ours and present == (None if wanted else OUR_SKIP):
            api.patch(_path(machine), {"metadata": {"annotations": {SKIP: OUR_SKIP if wanted else None}}})
            changed = True
    return changed
