"""Private to slipway.kube. What a ROSA cluster's own API says of it."""

from __future__ import annotations

from .._api.client.connection import Connection, ignoring
from .._base.json_data import field_at
from .autonode import Inside
from .objects import GROUPS, NODE_CLASS


def look_inside(api: Connection) -> Inside:
    """Only AutoNode brings ROSA's node class. A NodePool may be that of a Karpenter which the user runs."""
    served = any(group["name"] == GROUPS[NODE_CLASS] for group in api.get("/apis")["groups"])
    with ignoring(403, 404):
        version = api.get("/apis/config.openshift.io/v1/clusterversions/version")
        return Inside(served, field_at(version, "spec.clusterID") or "")
    return Inside(served)
