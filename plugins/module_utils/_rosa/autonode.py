"""Private to slipway.kube. What must change for a ROSA cluster's AutoNode, whether OCM or Cluster API is told."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from .._base.errors import SlipwayError
from .._base.json_data import Json, field_at
from .._base.versions import Version, parse_version
from .._base.wording import listing
from .._health.policy import PAUSED_ANNOTATION
from .._model.refusals import refused, refusing

ENABLED, DISABLED, UNKNOWN, READY = "enabled", "disabled", "unknown", "ready"
OLDEST = Version(4, 22, 0)
# How OCM words a role that IAM has not spread yet, and also one with the wrong trust policy.
IAM_LAG = "cannot be assumed"
_ROLE = re.compile(r"arn:(aws[-a-z0-9]*):iam::([0-9]{12}):role(?:/[\w+=,.@-]+)+", re.ASCII)
_NEVER_READY = ("error", "uninstalling", "hibernating", "powering_down", "paused")


class Setting(NamedTuple):
    """In a wish, an empty field is to stay as it is."""

    mode: str = ""
    role_arn: str = ""


class Rosa(NamedTuple):
    """A cluster, in the same terms from either source. What the source does not tell is empty."""

    title: str
    id: str
    name: str
    state: str
    hosted: bool
    version: str
    setting: Setting
    issuer: str = ""
    installer_role: str = ""
    account: str = ""
    external_id: str = ""


class Inside(NamedTuple):
    """What the cluster's own API shows. `external_id` is empty if that cannot be read."""

    serves_karpenter: bool
    external_id: str = ""


@refusing("InvalidVariable")
def read_wish(mode: str | None, role_arn: str | None) -> Setting:
    wish = Setting((mode or "").strip().lower(), (role_arn or "").strip())
    if wish.mode not in ("", ENABLED, DISABLED):
        raise SlipwayError(f"mode must be enabled or disabled, not {mode!r}.")
    if wish.role_arn and not (_ROLE.fullmatch(wish.role_arn) and len(wish.role_arn) <= 2048):
        raise SlipwayError(
            f"role_arn: {wish.role_arn[:200]!r} is not an IAM role's ARN, such as arn:aws:iam::123456789012:role/NAME."
        )
    if wish.mode == ENABLED and not wish.role_arn:
        raise SlipwayError("AutoNode cannot be enabled without role_arn, the IAM role that Karpenter assumes.")
    return wish


def only_match(key: str, found: Sequence[Rosa], way_out: str) -> Rosa | None:
    """An id wins over a name, so that every cluster can be named."""
    matches = [cluster for cluster in found if cluster.id == key] or found
    if len(matches) > 1:
        titles = listing(sorted(cluster.title for cluster in matches))
        raise refused(
            "InvalidSelection", f"The name {key} is ambiguous: {len(matches)} clusters match. {titles}. {way_out}"
        )
    return matches[0] if matches else None


@refusing("AutoNodeImpossible")
def decide(wish: Setting, cluster: Rosa) -> Setting:
    """The setting that the cluster is to have. If that is its present one, nothing is to be sent."""
    present = cluster.setting
    role, (_partition, account) = _ROLE.fullmatch(wish.role_arn), _account(cluster, wish.role_arn)
    if role and account != role[2] and wish.role_arn != present.role_arn and wish.mode != DISABLED:
        raise SlipwayError(f"{cluster.title} is in the AWS account {account}, and role_arn is in {role[2]}.")
    if present.mode == ENABLED:
        if wish.mode == DISABLED:
            raise SlipwayError(
                f"{cluster.title} has AutoNode enabled, and it cannot be disabled again. "
                "To be rid of Karpenter's nodes, delete the NodePools."
            )
        return Setting(ENABLED, wish.role_arn or present.role_arn)
    if present.mode == UNKNOWN and wish.mode == DISABLED:
        raise SlipwayError(
            f"{cluster.title} has a role for AutoNode, and OCM does not say whether it is enabled. "
            "Give workload_kubeconfig, so that Karpenter's API can be looked for."
        )
    if present.mode == UNKNOWN and not wish.mode:
        return Setting(UNKNOWN, wish.role_arn or present.role_arn)
    # A role alone is never stored: where OCM omits the mode, that would leave it in doubt.
    if wish.mode == DISABLED or wish == Setting():
        return present
    if not wish.mode:
        raise SlipwayError(f"{cluster.title} has AutoNode off, so it has no role to replace. Set mode to enabled.")
    if not cluster.hosted:
        raise SlipwayError(f"{cluster.title} has no hosted control plane, and AutoNode is only for ROSA HCP.")
    if cluster.version and parse_version(cluster.version, f"{cluster.title}'s version") < OLDEST:
        raise SlipwayError(
            f"{cluster.title} runs OpenShift {cluster.version}, and AutoNode needs {OLDEST} or later. Upgrade it first."
        )
    return wish


def takes_changes(cluster: Rosa) -> bool:
    """Whether it does so now. Refuses a state that no waiting ends."""
    if cluster.state in _NEVER_READY:
        raise refused(
            "AutoNodeImpossible",
            f"{cluster.title} is in the state {cluster.state}, and AutoNode can change only while it is ready. "
            "It will not get there by itself.",
        )
    return cluster.state == READY


def trust_policy(cluster: Rosa, role_arn: str) -> Json | None:
    """What lets Karpenter's service account assume the role. None while the issuer or the account is unknown."""
    partition, account = _account(cluster, role_arn)
    provider = cluster.issuer.removeprefix("https://").rstrip("/")
    if not provider or not account:
        return None
    statement = {
        "Effect": "Allow",
        "Principal": {"Federated": f"arn:{partition}:iam::{account}:oidc-provider/{provider}"},
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": {"StringEquals": {f"{provider}:sub": "system:serviceaccount:kube-system:karpenter"}},
    }
    return {"Version": "2012-10-17", "Statement": [statement]}


def _account(cluster: Rosa, role_arn: str) -> tuple[str, str]:
    """The AWS partition and account. `role_arn` stands in for what the cluster does not tell."""
    role = _ROLE.fullmatch(cluster.installer_role) or _ROLE.fullmatch(role_arn)
    partition, account = role.groups() if role else ("aws", "")
    return partition, cluster.account or account


def _mode(cluster: Json, inside: Inside | None) -> str:
    """OCM may omit the mode. A role proves nothing, since one that is given at creation is kept and enables nothing."""
    if stated := _text(cluster, "auto_node.mode").lower():
        return stated
    if not _text(cluster, "aws.auto_node.role_arn"):
        return DISABLED
    if field_at(cluster, "auto_node.status.node_count"):
        return ENABLED
    if inside:
        return ENABLED if inside.serves_karpenter else DISABLED
    return UNKNOWN


def check_identity(cluster: Rosa, inside: Inside | None) -> None:
    if inside and inside.external_id and cluster.external_id not in ("", inside.external_id):
        raise refused(
            "ForeignCluster",
            f"{cluster.title} has the external id {cluster.external_id}, but the kubeconfig is for the cluster "
            f"{inside.external_id}. Correct the cluster's name, or the kubeconfig.",
        )


def from_ocm(cluster: Json, inside: Inside | None = None) -> Rosa:
    role = _text(cluster, "aws.auto_node.role_arn")
    linked_version = re.match(r"openshift-v(.+)", _text(cluster, "version.id"))
    return Rosa(
        title=f"Cluster {_text(cluster, 'name')} ({_text(cluster, 'id')})",
        id=_text(cluster, "id"),
        name=_text(cluster, "name"),
        state=_text(cluster, "state", "status.state").lower() or "unknown",
        hosted=field_at(cluster, "hypershift.enabled") is True,
        version=_text(cluster, "version.raw_id", "openshift_version") or (linked_version[1] if linked_version else ""),
        setting=Setting(_mode(cluster, inside), role),
        issuer=_text(cluster, "aws.sts.oidc_endpoint_url"),
        installer_role=_text(cluster, "aws.sts.role_arn"),
        account=_text(cluster, "aws.account_id"),
        external_id=_text(cluster, "external_id"),
    )


def echoes(cluster: Json, sent: Setting) -> bool:
    """Whether OCM shows what it has accepted, as far as it shows it at all."""
    mode = _text(cluster, "auto_node.mode").lower()
    return _text(cluster, "aws.auto_node.role_arn") == sent.role_arn and (
        sent.mode == UNKNOWN or mode in ("", sent.mode)
    )


def ocm_patch(before: Setting, after: Setting) -> Json:
    """Every change has the role: it is either all that differs, or OCM wants it together with the mode."""
    mode = {"auto_node": {"mode": after.mode}} if after.mode != before.mode else {}
    return {**mode, "aws": {"auto_node": {"role_arn": after.role_arn}}}


def from_control_plane(plane: Json) -> Rosa:
    return Rosa(
        title=f"ROSAControlPlane {_text(plane, 'metadata.namespace')}/{_text(plane, 'metadata.name')}",
        id=_text(plane, "status.id"),
        name=_text(plane, "spec.rosaClusterName"),
        state=_control_plane_state(plane),
        hosted=True,
        # The spec's version may be an upgrade that has not happened yet.
        version=_text(plane, "status.version", "spec.version"),
        setting=Setting(_text(plane, "spec.autoNode.mode").lower() or DISABLED, _text(plane, "spec.autoNode.roleARN")),
        issuer=_text(plane, "status.oidcEndpointURL"),
        installer_role=_text(plane, "spec.installerRoleARN"),
    )


def control_plane_patch(before: Setting, after: Setting) -> Json:
    fields = {"mode": after.mode.capitalize()} if after.mode != before.mode else {}
    fields.update({"roleARN": after.role_arn} if after.role_arn != before.role_arn else {})
    return {"spec": {"autoNode": fields}}


def condition(subject: Json, kind: str) -> Json:
    """Empty if the object has none of that type."""
    return next((each for each in field_at(subject, "status.conditions") or () if each.get("type") == kind), {})


def in_words(found: Json) -> str:
    cause = ": ".join(filter(None, (found.get("reason"), found.get("message"))))
    return f"{found['type']} is {found['status']}" + (f" ({cause})" if cause else "")


def _control_plane_state(plane: Json) -> str:
    annotations = field_at(plane, "metadata.annotations") or {}
    if field_at(plane, "metadata.deletionTimestamp"):
        return "uninstalling"
    if PAUSED_ANNOTATION in annotations or condition(plane, "Paused").get("status") == "True":
        return "paused"
    if field_at(plane, "status.ready"):
        return READY
    if field_at(plane, "status.failureMessage"):
        return "error"
    # The controller gives OCM's state as the reason.
    return str(condition(plane, "ROSAControlPlaneReady").get("reason") or "pending")


def _text(document: Json, *paths: str) -> str:
    return next((str(value) for path in paths if (value := field_at(document, path))), "")
