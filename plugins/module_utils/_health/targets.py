"""Private to slipway.kube. Chooses a health check's targets, and gives each its verdict."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from .._base.durations import format_duration, parse_time
from .._base.errors import SlipwayError
from .._base.json_data import Object, section
from .._base.selectors import matches
from .policy import CLUSTER_LABEL, PAUSED_ANNOTATION, Check, Rule
from .schema import CAPI_V1BETA1, MEDIK8S, OPENSHIFT, status_text

SKIP = "cluster.x-k8s.io/skip-remediation"
REMEDIATE = "cluster.x-k8s.io/remediate-machine"
_CONTROL_PLANE = "cluster.x-k8s.io/control-plane"
_EXCLUDE = "remediation.medik8s.io/exclude-from-remediation"
EXTERNAL = "host.metal3.io/external-remediation"

# Go reads an absent time as the year 1, so a timer without a start has expired.
_LONG_AGO = datetime.min.replace(tzinfo=timezone.utc)


class Target(NamedTuple):
    """A Machine, a Node, or an inventory host whose Node is gone. `node_name` without `node` means that it is gone."""

    name: str
    node_name: str | None
    node: Object | None
    machine: Object | None = None

    @property
    def metadata(self) -> Object:
        return section(self.machine or self.node, "metadata")


class Verdict(NamedTuple):
    """Skipped targets are not counted. Of the others, all but the healthy count against the limit."""

    verdict: str
    reason: str
    message: str
    seconds_left: int | None = None


def node_targets(check: Check, nodes: Iterable[Object], hosts: Mapping[str, Mapping[str, str]]) -> list[Target]:
    by_name = _by_name(nodes, "nodes")
    # A Node's real labels win over those that the inventory would give it.
    labels = {name: section(value) for name, value in hosts.items()}
    labels.update((name, section(node, "metadata", "labels")) for name, node in by_name.items())
    return [Target(name, name, by_name.get(name)) for name in sorted(labels) if matches(check.selector, labels[name])]


def machine_targets(check: Check, nodes: Iterable[Object], machines: Iterable[Object]) -> list[Target]:
    by_name = _by_name(nodes, "nodes")
    targets = []
    for name, machine in sorted(_by_name(machines_in_scope(check, machines), "machines").items()):
        if matches(check.selector, section(machine, "metadata", "labels")):
            node_name = section(machine, "status", "nodeRef").get("name") or None
            targets.append(Target(name, node_name, by_name.get(node_name or ""), machine))
    return targets


def machines_in_scope(check: Check, machines: Iterable[Object]) -> list[Object]:
    """The Machines of the check's cluster and namespace. A check without a namespace takes its Machines' own."""
    ours = [
        (section(machine, "metadata").get("namespace"), machine)
        for machine in machines
        if not check.is_cluster_api or section(machine, "metadata", "labels").get(CLUSTER_LABEL) == check.cluster_name
    ]
    found = sorted({namespace for namespace, _machine in ours if namespace})
    wanted = check.namespace or (found[0] if len(found) == 1 else "default")
    if found and not check.namespace and wanted not in found:
        raise SlipwayError(f"There are Machines in namespaces {', '.join(found)}. Set the check's metadata.namespace.")
    return [machine for namespace, machine in ours if not namespace or namespace == wanted]


def _by_name(objects: Iterable[Object], what: str) -> dict[str, Object]:
    by_name = {}
    for item in objects:
        name = section(item, "metadata").get("name")
        if not isinstance(name, str) or not name:
            raise SlipwayError(f"{what}: an item has no metadata.name. Give a list of objects as the API returns them.")
        if name in by_name:
            raise SlipwayError(f"{what}: {name} is listed twice.")
        by_name[name] = item
    return by_name


def judge_target(check: Check, target: Target, cluster: Object | None, now: datetime) -> Verdict:
    annotations = section(target.metadata, "annotations")
    gate = ""
    if check.is_cluster_api:
        for annotation, reason in ((SKIP, "HasSkipRemediationAnnotation"), (PAUSED_ANNOTATION, "Paused")):
            if annotation in annotations:
                return Verdict("skipped", reason, f"It has the annotation {annotation}.")
        if REMEDIATE in annotations:
            return Verdict("unhealthy", "HasRemediateAnnotation", f"It has the annotation {REMEDIATE}.")
    if failure := _failure(check, section(target.machine, "status")):
        return Verdict("unhealthy", "MachineHasFailure", f"The Machine has failed: {failure}")
    if check.is_cluster_api and target.machine and cluster:
        if not _true_since(cluster, "ControlPlaneInitialized"):
            # Cluster API reads no Node until then.
            target = target._replace(node_name=None, node=None)
            gate = "" if _CONTROL_PLANE in section(target.metadata, "labels") else "ControlPlaneInitialized"
        if not _true_since(cluster, "InfrastructureReady"):
            gate = "InfrastructureReady"

    findings = [] if gate else list(_findings(check, target, cluster, now))
    if expired := [finding for finding in findings if finding.verdict == "unhealthy"]:
        return expired[0]._replace(message=" ".join(finding.message for finding in expired))
    if findings:
        return min(findings, key=lambda finding: finding.seconds_left or 0)

    if target.machine and target.metadata.get("deletionTimestamp"):
        return Verdict("pending", "MachineDeleting", "The Machine is being deleted.")
    if check.external_baremetal and EXTERNAL in annotations:
        return Verdict("pending", "ExternalRemediation", f"It still has the annotation {EXTERNAL}.")
    if gate:
        message = f"It is not checked until the Cluster's {gate} condition is True."
        return Verdict("healthy" if target.node else "pending", "ClusterNotReady", message)
    if not target.node:
        return Verdict("pending", "WaitingForNode", "The Machine has no Node yet, and no start-up timer is running.")
    return Verdict("healthy", "HealthCheckSucceeded", "It has none of the unhealthy conditions.")


def exemption(check: Check, target: Target) -> str:
    """Why an unhealthy target, though counted, must not be repaired; empty if it may be."""
    if check.api_version == MEDIK8S and section(target.metadata, "labels").get(_EXCLUDE) == "true":
        return f"The label {_EXCLUDE} forbids its repair."
    if target.machine and target.metadata.get("deletionTimestamp"):
        return "The Machine is already being deleted."
    return ""


def _failure(check: Check, status: Object) -> str:
    if check.api_version == OPENSHIFT and status.get("phase") == "Failed":
        return status.get("errorMessage") or "its phase is Failed."
    if check.api_version == CAPI_V1BETA1:
        return status.get("failureMessage") or status.get("failureReason") or ""
    return ""


def _findings(check: Check, target: Target, cluster: Object | None, now: datetime) -> Iterator[Verdict]:
    """Every running or expired timer, in the order in which upstream picks the reason."""
    if target.machine:
        yield from _condition_timers(check.machine_rules, target.machine, "Machine", now)
    if target.node:
        yield from _condition_timers(check.node_rules, target.node, "Node", now)
    elif target.node_name:
        yield Verdict("unhealthy", "NodeDeleted", f"Node {target.node_name} does not exist.")
    elif target.machine and check.startup_timeout:
        start = _startup_began(check, target.machine, cluster) or now
        yield _timer(start, check.startup_timeout, now, "NodeStartupTimeout", "The Machine has had no Node")


def _condition_timers(rules: Sequence[Rule], subject: Object, kind: str, now: datetime) -> Iterator[Verdict]:
    for rule in rules:
        condition = _condition(subject, rule.type)
        if status_text(condition.get("status")) == rule.status:
            cause = f" ({condition['reason']})" if condition.get("reason") else ""
            state = f"The {kind}'s {rule.type} condition has been {rule.status}{cause}"
            yield _timer(_time(subject, condition, "lastTransitionTime"), rule.timeout, now, f"Unhealthy{kind}", state)


def _timer(start: datetime, timeout: timedelta, now: datetime, reason: str, state: str) -> Verdict:
    left = timeout - (now - start)
    if left < timedelta(0):
        return Verdict("unhealthy", reason, f"{state} for more than {format_duration(timeout)}.")
    message = f"{state} for {format_duration(now - start)} of the {format_duration(timeout)} allowed."
    return Verdict("pending", reason, message, math.ceil(left.total_seconds()))


def _startup_began(check: Check, machine: Object, cluster: Object | None) -> datetime | None:
    if check.api_version == OPENSHIFT:
        status = section(machine, "status")
        return _time(machine, status, "lastUpdated") if status.get("lastUpdated") else None
    return max(
        _time(machine, section(machine, "metadata"), "creationTimestamp"),
        _true_since(machine, "InfrastructureReady") or _LONG_AGO,
        _true_since(cluster or {}, "InfrastructureReady") or _LONG_AGO,
        _true_since(cluster or {}, "ControlPlaneInitialized") or _LONG_AGO,
    )


def _condition(subject: Object, kind: str) -> Object:
    # A v1beta1 Machine or Cluster keeps the list that current controllers read under status.v1beta2.
    conditions = section(subject, "status", "v1beta2").get("conditions") or section(subject, "status").get("conditions")
    return next((condition for condition in conditions or () if section(condition).get("type") == kind), {})


def _true_since(subject: Object, kind: str) -> datetime | None:
    condition = _condition(subject, kind)
    return _time(subject, condition, "lastTransitionTime") if status_text(condition.get("status")) == "True" else None


def _time(subject: Object, holder: Object, field: str) -> datetime:
    if not holder.get(field):
        return _LONG_AGO
    return parse_time(holder[field], f"{section(subject, 'metadata').get('name')}: {field}")
