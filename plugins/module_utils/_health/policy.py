"""Private to slipway.kube. Reads the four kinds of health-check document into one form."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from .._base.amounts import Amount, parse_amount
from .._base.durations import parse_duration
from .._base.errors import SlipwayError, suggestion
from .._base.selectors import known_fields, optional_list, validate_selector

CAPI_V1BETA1 = "cluster.x-k8s.io/v1beta1"
CAPI_V1BETA2 = "cluster.x-k8s.io/v1beta2"
OPENSHIFT = "machine.openshift.io/v1beta1"
MEDIK8S = "remediation.medik8s.io/v1alpha1"

CLUSTER_LABEL = "cluster.x-k8s.io/cluster-name"
PAUSED_ANNOTATION = "cluster.x-k8s.io/paused"

_METADATA = (
    *("name", "namespace", "labels", "annotations", "generateName", "uid", "resourceVersion", "generation"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences", "finalizers"),
    *("managedFields", "selfLink"),
)
_REFERENCE = ("apiVersion", "kind", "name", "namespace", "uid", "resourceVersion", "fieldPath")
_STATUSES = ("True", "False", "Unknown")
_RESERVED_CONDITIONS = ("Ready", "Available", "HealthCheckSucceeded", "OwnerRemediated", "ExternallyRemediated")
_RANGE = re.compile(r"\[([0-9]{1,10})-([0-9]{1,10})\]")
_STARTUP_TIMEOUT = timedelta(minutes=10)
_EVERYTHING = Amount(100, percent=True)


class Rule(NamedTuple):
    type: str
    status: str
    timeout: timedelta


class Check(NamedTuple):
    api_version: str
    selector: Mapping[str, Any]
    node_rules: Sequence[Rule]
    machine_rules: Sequence[Rule] = ()
    startup_timeout: timedelta = _STARTUP_TIMEOUT
    max_unhealthy: Amount = _EVERYTHING
    # Either of these two takes the place of max_unhealthy.
    min_healthy: Amount | None = None
    unhealthy_range: tuple[int, int] | None = None
    cluster_name: str = ""
    namespace: str = ""
    paused_by: str = ""
    external_baremetal: bool = False
    ignored_fields: Sequence[str] = ()

    @property
    def is_cluster_api(self) -> bool:
        return self.api_version in (CAPI_V1BETA1, CAPI_V1BETA2)


def read_check(policy: object, source: str) -> Check:
    """Errors start with `source` and the field's path."""
    try:
        return _read(policy)
    except SlipwayError as error:
        raise SlipwayError(f"{source}: {error}") from None


def _read(policy: object) -> Check:
    if not isinstance(policy, Mapping):
        raise SlipwayError("a health check must be a mapping with apiVersion, kind and spec.")
    readers = {
        "MachineHealthCheck": {CAPI_V1BETA2: _capi_v1beta2, CAPI_V1BETA1: _capi_v1beta1, OPENSHIFT: _openshift},
        "NodeHealthCheck": {MEDIK8S: _medik8s},
    }
    versions = readers[_one_of(policy.get("kind"), "kind", list(readers))]
    reader = versions[_one_of(policy.get("apiVersion"), "apiVersion", list(versions))]
    known_fields(policy, "", ("apiVersion", "kind", "metadata", "spec", "status"))
    metadata = _optional_fields(policy.get("metadata"), "metadata", _METADATA)
    annotations = metadata.get("annotations") or {}
    if not isinstance(annotations, Mapping):
        raise SlipwayError("metadata.annotations: must be a mapping.")

    check = reader(policy.get("spec"))
    if check.api_version == MEDIK8S:
        return check
    strategy = annotations.get("machine.openshift.io/remediation-strategy")
    return check._replace(
        namespace=_text(metadata["namespace"], "metadata.namespace") if metadata.get("namespace") else "",
        paused_by=f"its annotation {PAUSED_ANNOTATION}" if PAUSED_ANNOTATION in annotations else "",
        external_baremetal=check.api_version == OPENSHIFT and strategy == "external-baremetal",
    )


def _capi_v1beta2(value: object) -> Check:
    spec = known_fields(value, "spec", ("clusterName", "selector", "checks", "remediation"))
    checks = _optional_fields(
        spec.get("checks"),
        "spec.checks",
        ("nodeStartupTimeoutSeconds", "unhealthyNodeConditions", "unhealthyMachineConditions"),
    )
    remediation = _optional_fields(spec.get("remediation"), "spec.remediation", ("triggerIf", "templateRef"))
    _check_template(remediation.get("templateRef"), "spec.remediation.templateRef")
    at = "spec.remediation.triggerIf"
    trigger = _optional_fields(remediation.get("triggerIf"), at, ("unhealthyLessThanOrEqualTo", "unhealthyInRange"))
    return Check(
        CAPI_V1BETA2,
        _selector(spec),
        _rules(checks, "spec.checks", "unhealthyNodeConditions", "timeoutSeconds"),
        _machine_rules(checks, "spec.checks", "timeoutSeconds"),
        _capi_startup(checks.get("nodeStartupTimeoutSeconds"), "spec.checks.nodeStartupTimeoutSeconds"),
        _capi_limit(trigger.get("unhealthyLessThanOrEqualTo"), f"{at}.unhealthyLessThanOrEqualTo"),
        unhealthy_range=_range(trigger.get("unhealthyInRange"), f"{at}.unhealthyInRange"),
        cluster_name=_cluster_name(spec),
    )


def _capi_v1beta1(value: object) -> Check:
    fields = ("clusterName", "selector", "unhealthyConditions", "unhealthyMachineConditions", "nodeStartupTimeout")
    spec = known_fields(value, "spec", (*fields, "maxUnhealthy", "unhealthyRange", "remediationTemplate"))
    _check_template(spec.get("remediationTemplate"), "spec.remediationTemplate")

    def converted(rules: list[Rule]) -> list[Rule]:
        return [rule._replace(timeout=_whole_seconds(rule.timeout)) for rule in rules]

    return Check(
        CAPI_V1BETA1,
        _selector(spec),
        converted(_rules(spec, "spec", "unhealthyConditions", "timeout")),
        converted(_machine_rules(spec, "spec", "timeout")),
        _capi_startup(spec.get("nodeStartupTimeout"), "spec.nodeStartupTimeout"),
        _capi_limit(spec.get("maxUnhealthy"), "spec.maxUnhealthy"),
        unhealthy_range=_range(spec.get("unhealthyRange"), "spec.unhealthyRange"),
        cluster_name=_cluster_name(spec),
    )


def _openshift(value: object) -> Check:
    spec = known_fields(
        value, "spec", ("selector", "unhealthyConditions", "nodeStartupTimeout", "maxUnhealthy", "remediationTemplate")
    )
    _check_template(spec.get("remediationTemplate"), "spec.remediationTemplate")
    check = Check(OPENSHIFT, _selector(spec), _rules(spec, "spec", "unhealthyConditions", "timeout"))
    if (timeout := spec.get("nodeStartupTimeout")) is not None:
        check = check._replace(startup_timeout=_timeout(timeout, "spec.nodeStartupTimeout"))
    if (limit := spec.get("maxUnhealthy")) is not None:
        limit = 0 if isinstance(limit, int) and limit < 0 else limit
        check = check._replace(max_unhealthy=_bounded_limit(limit, "spec.maxUnhealthy"))
    return check


def _medik8s(value: object) -> Check:
    stateful = ("stormCooldownDuration", "healthyDelay")
    fields = ("selector", "unhealthyConditions", "minHealthy", "maxUnhealthy", "pauseRequests")
    spec = known_fields(value, "spec", (*fields, "remediationTemplate", "escalatingRemediations", *stateful))
    _check_template(spec.get("remediationTemplate"), "spec.remediationTemplate")
    for index, item in enumerate(optional_list(spec.get("escalatingRemediations"), "spec.escalatingRemediations")):
        at = f"spec.escalatingRemediations[{index}]"
        step = known_fields(item, at, ("remediationTemplate", "order", "timeout"))
        _check_template(step.get("remediationTemplate"), f"{at}.remediationTemplate")
        _timeout(step.get("timeout"), f"{at}.timeout")
    ignored = [name for name in stateful if spec.get(name) is not None]
    for name in ignored:
        parse_duration(spec[name], f"spec.{name}")

    rules = _rules(spec, "spec", "unhealthyConditions", "duration")
    if spec.get("unhealthyConditions") is None:
        rules = [Rule("Ready", status, timedelta(seconds=300)) for status in ("False", "Unknown")]
    pauses = ", ".join(map(repr, optional_list(spec.get("pauseRequests"), "spec.pauseRequests")))
    check = Check(
        MEDIK8S, _selector(spec), rules, paused_by=pauses and f"spec.pauseRequests ({pauses})", ignored_fields=ignored
    )
    if (spec.get("minHealthy") is None) == (spec.get("maxUnhealthy") is None):
        raise SlipwayError("spec: needs exactly one of spec.minHealthy and spec.maxUnhealthy.")
    if spec.get("minHealthy") is None:
        return check._replace(max_unhealthy=_bounded_limit(spec["maxUnhealthy"], "spec.maxUnhealthy"))
    return check._replace(min_healthy=_bounded_limit(spec["minHealthy"], "spec.minHealthy"))


def _selector(spec: Mapping[str, Any]) -> Mapping[str, Any]:
    validate_selector(spec.get("selector"), "spec.selector")
    return spec["selector"]


def _cluster_name(spec: Mapping[str, Any]) -> str:
    """Optional here, since a cluster without Cluster API has no name to give."""
    if spec.get("clusterName") is None:
        return ""
    name = _text(spec["clusterName"], "spec.clusterName")
    selected = (spec["selector"].get("matchLabels") or {}).get(CLUSTER_LABEL, name)
    if selected != name:
        raise SlipwayError(
            f"spec.selector.matchLabels.{CLUSTER_LABEL}: {selected!r} is not spec.clusterName, {name!r}."
        )
    return name


def _rules(parent: Mapping[str, Any], path: str, field: str, timeout_field: str) -> list[Rule]:
    rules = []
    for index, item in enumerate(optional_list(parent.get(field), f"{path}.{field}")):
        at = f"{path}.{field}[{index}]"
        rule = known_fields(item, at, ("type", "status", timeout_field))
        rules.append(
            Rule(
                _text(rule.get("type"), f"{at}.type"),
                _text(status_text(rule.get("status")), f"{at}.status"),
                _timeout(rule.get(timeout_field), f"{at}.{timeout_field}"),
            )
        )
    return rules


def status_text(status: object) -> object:
    """YAML reads an unquoted True or False as a boolean."""
    return str(status) if isinstance(status, bool) else status


def _machine_rules(parent: Mapping[str, Any], path: str, timeout_field: str) -> list[Rule]:
    rules = _rules(parent, path, "unhealthyMachineConditions", timeout_field)
    for index, rule in enumerate(rules):
        at = f"{path}.unhealthyMachineConditions[{index}]"
        _one_of(rule.status, f"{at}.status", _STATUSES)
        if rule.type in _RESERVED_CONDITIONS:
            raise SlipwayError(f"{at}.type: {rule.type} depends on the health check's own result. Use another type.")
    return rules


def _timeout(value: object, path: str) -> timedelta:
    if value is None:
        raise SlipwayError(f"{path}: is required.")
    if not path.endswith("Seconds"):
        timeout = parse_duration(value, path)
    elif isinstance(value, int) and not isinstance(value, bool) and abs(value) < 2**31:
        timeout = timedelta(seconds=value)
    else:
        raise SlipwayError(f"{path}: {value!r} is not a whole number of seconds, such as 300 without quotes.")
    if timeout < timedelta(0):
        raise SlipwayError(f"{path}: {value!r} must not be negative.")
    return timeout


def _whole_seconds(timeout: timedelta) -> timedelta:
    """Cluster API drops fractions of a second when it converts v1beta1."""
    return timeout - timedelta(microseconds=timeout.microseconds)


def _capi_startup(value: object, path: str) -> timedelta:
    timeout = _STARTUP_TIMEOUT if value is None else _timeout(value, path)
    if timedelta(0) < timeout < timedelta(seconds=30):
        raise SlipwayError(f"{path}: {value!r} must be at least 30 seconds, or 0 to turn the timeout off.")
    return _whole_seconds(timeout)


def _capi_limit(value: object, path: str) -> Amount:
    if value is None:
        return _EVERYTHING
    limit = parse_amount(value, path, signed=True)
    if isinstance(value, str) and not limit.percent:
        raise SlipwayError(f"{path}: Cluster API refuses a count in quotes. Write {limit} or {limit}%.")
    return limit


def _bounded_limit(value: object, path: str) -> Amount:
    limit = parse_amount(value, path)
    if limit.percent and limit.value > 100:
        raise SlipwayError(f"{path}: {limit} is more than 100%.")
    return limit


def _range(value: object, path: str) -> tuple[int, int] | None:
    if value is None:
        return None
    match = _RANGE.fullmatch(value) if isinstance(value, str) else None
    if not match:
        raise SlipwayError(f'{path}: {value!r} is not a range such as "[3-5]", in quotes and without spaces.')
    low, high = int(match[1]), int(match[2])
    if low > high:
        raise SlipwayError(f'{path}: {value!r} ends below its start. Did you mean "[{high}-{low}]"?')
    return low, high


def _check_template(value: object, path: str) -> None:
    _optional_fields(value, path, _REFERENCE)


def _optional_fields(value: object, path: str, known: Sequence[str]) -> Mapping[str, Any]:
    return {} if value is None else known_fields(value, path, known)


def _text(value: object, path: str) -> str:
    if not isinstance(value, str) or not value:
        raise SlipwayError(f"{path}: is required." if value in (None, "") else f"{path}: must be text, not {value!r}.")
    return value


def _one_of(value: object, path: str, known: Sequence[str]) -> str:
    text = _text(value, path)
    if text not in known:
        raise SlipwayError(f"{path}: {text!r} is not one of {', '.join(known)}.{suggestion(text, known)}")
    return text
