"""Private to slipway.kube. Reconciles a cluster's AutoNode setting, for the module and for the playbook."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .._api.client.connection import Connection
from .._base.errors import SlipwayError
from .._base.json_data import Json
from .._model.refusals import refused
from . import autonode, control_plane
from .autonode import Inside, Setting
from .control_plane import ControlPlane
from .inside import look_inside
from .ocm.client import Ocm
from .ocm.clusters import OcmCluster

# The module's options that slipway_autonode takes too.
OPTIONS: dict[str, dict[str, Any]] = {
    "cluster": {"type": "str"},
    "control_plane": {"type": "str"},
    "role_arn": {"type": "str"},
    "url": {"type": "str"},
    "token_url": {"type": "str", "no_log": False},
    "client_id": {"type": "str"},
    "client_secret": {"type": "str", "no_log": True},
    "token": {"type": "str", "no_log": True},
    "timeout": {"type": "int", "default": 1800},
    "settle": {"type": "int", "default": 30},
}


def reconcile(params: Mapping[str, Any], check_mode: bool, result: Json, warn: Callable[[str], None]) -> None:
    """Fills `result` as it goes, so that a failure after the write still reports the change."""
    wish = autonode.read_wish(params["mode"], params["role_arn"])
    for name in ("timeout", "settle"):
        if params[name] is None or params[name] < 0:
            raise refused("InvalidVariable", f"{name} must be a number of seconds, 0 or more.")
    workload = params["workload_kubeconfig"]
    target = _find(params, look_inside(Connection.from_params({"kubeconfig": workload})) if workload else None)
    try:
        if autonode.decide(wish, target.cluster) != target.cluster.setting:
            if not check_mode:
                target.await_ready(params["timeout"])
            elif not autonode.takes_changes(target.cluster):
                warn(f"{target.cluster.title} is {target.cluster.state}. A real run waits until it is ready.")
        # Once more, since the cluster may have changed during the wait.
        before, after = target.cluster.setting, autonode.decide(wish, target.cluster)
        if after != before:
            if not check_mode:
                target.write(after)
            result.update(changed=True, diff=_diff(target.cluster.title, before, after), **after._asdict())
            if not check_mode:
                target.confirm(after, params["timeout"])
        elif objection := target.objection():
            # The setting is only in the object, so a second run must not call it done.
            if wish.role_arn and after.mode == autonode.ENABLED:
                raise SlipwayError(objection)
            warn(objection)
    finally:
        result.update({**_facts(target, wish), **result})


def trust_policy(params: Mapping[str, Any]) -> Json:
    role = autonode.read_wish(None, params["role_arn"]).role_arn
    cluster = _find(params).cluster
    if policy := autonode.trust_policy(cluster, role or cluster.setting.role_arn):
        return policy
    if not cluster.issuer:
        raise refused("AutoNodeImpossible", f"{cluster.title} has no OIDC issuer yet, and the trust policy names that.")
    raise refused(
        "MissingVariable",
        f"{cluster.title} does not tell its AWS account. Set role_arn to the role that you will create.",
    )


def _find(params: Mapping[str, Any], inside: Inside | None = None) -> OcmCluster | ControlPlane:
    key, name = ((params[option] or "").strip() for option in ("cluster", "control_plane"))
    if bool(key) == bool(name):
        raise refused("InvalidVariable", "Give either cluster or control_plane.")
    if name or params["kubeconfig"] or params["context"]:
        api = Connection.from_params(params)
        if plane := control_plane.named(api, name) if name else control_plane.managing(api, key):
            return ControlPlane(api, plane, params["settle"])
    try:
        ocm = Ocm.from_params(params)
    except SlipwayError as error:
        searched = params["kubeconfig"] or params["context"]
        words = f"No ROSAControlPlane is for {key}. {error}" if searched else str(error)
        raise refused("InvalidVariable", words) from None
    return OcmCluster(ocm, key, inside)


def _facts(target: OcmCluster | ControlPlane, wish: Setting) -> Json:
    cluster = target.cluster
    return {
        "changed": False,
        "cluster": {"id": cluster.id, "name": cluster.name, "state": cluster.state, "version": cluster.version},
        "trust_policy": autonode.trust_policy(cluster, wish.role_arn or cluster.setting.role_arn),
        **cluster.setting._asdict(),
        **target.details(),
    }


def _diff(title: str, before: Setting, after: Setting) -> Json:
    return {"before_header": title, "after_header": title, "before": before._asdict(), "after": after._asdict()}
