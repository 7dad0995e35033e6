"""Private to slipway.kube. Reads the four kinds of health-check document into one form."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from .._base.amounts import Amount, parse_amount
from .._base.durations import parse_duration
from .._base.errors import SlipwayError
from .._base.json_data import Json, section
from .._base.selectors import validate_selector
from .._base.validation import require
from .schema import API_VERSIONS, CAPI_V1BETA1, CAPI_V1BETA2, DOCUMENTS, MEDIK8S, OPENSHIFT, status_text

CLUSTER_LABEL = "cluster.x-k8s.io/cluster-name"
PAUSED_ANNOTATION = "cluster.x-k8s.io/paused"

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
        raise SlipwayError("\n".join(f"{source}: {line}" for line in str(error).splitlines())) from None


def _read(policy: object) -> Check:
    if not isinstance(policy, dict):
        raise SlipwayError("a health check must be a mapping with apiVersion, kind and spec.")
    require(policy.get("kind"), tuple(API_VERSIONS), "kind")
    require(policy.get("apiVersion"), API_VERSIONS[policy["kind"]], "apiVersion")
    require(policy, DOCUMENTS[policy["apiVersion"]])
    validate_selector(policy["spec"]["selector"], "spec.selector")
    readers = {CAPI_V1BETA2: _capi_v1beta2, CAPI_V1BETA1: _capi_v1beta1, OPENSHIFT: _openshift, MEDIK8S: _medik8s}
    check, annotations = readers[policy["apiVersion"]](policy["spec"]), section(policy, "metadata", "annotations")
    if check.api_version == MEDIK8S:
        return check
    strategy = annotations.get("machine.openshift.io/remediation-strategy")
    return check._replace(
        namespace=section(policy, "metadata").get("namespace") or "",
        paused_by=f"its annotation {PAUSED_ANNOTATION}" if PAUSED_ANNOTATION in annotations else "",
        external_baremetal=check.api_version == OPENSHIFT and strategy == "external-baremetal",
    )


def _capi_v1beta2(spec: Json) -> Check:
    checks, trigger = section(spec, "checks"), section(spec, "remediation", "triggerIf")
    at = "spec.remediation.triggerIf"
    return Check(
        CAPI_V1BETA2,
        spec["selector"],
        _rules(checks, "spec.checks", "unhealthyNodeConditions", "timeoutSeconds"),
        _rules(checks, "spec.checks", "unhealthyMachineConditions", "timeoutSeconds"),
        _capi_startup(checks.get("nodeStartupTimeoutSeconds"), "spec.checks.nodeStartupTimeoutSeconds"),
        _capi_limit(trigger.get("unhealthyLessThanOrEqualTo"), f"{at}.unhealthyLessThanOrEqualTo"),
        unhealthy_range=_range(trigger.get("unhealthyInRange"), f"{at}.unhealthyInRange"),
        cluster_name=_cluster_name(spec),
    )


def _capi_v1beta1(spec: Json) -> Check:
    def converted(rules: list[Rule]) -> list[Rule]:
        return [rule._replace(timeout=_whole_seconds(rule.timeout)) for rule in rules]

    return Check(
        CAPI_V1BETA1,
        spec["selector"],
        converted(_rules(spec, "spec", "unhealthyConditions", "timeout")),
        converted(_rules(spec, "spec", "unhealthyMachineConditions", "timeout")),
        _capi_startup(spec.get("nodeStartupTimeout"), "spec.nodeStartupTimeout"),
        _capi_limit(spec.get("maxUnhealthy"), "spec.maxUnhealthy"),
        unhealthy_range=_range(spec.get("unhealthyRange"), "spec.unhealthyRange"),
        cluster_name=_cluster_name(spec),
    )


def _openshift(spec: Json) -> Check:
    check = Check(OPENSHIFT, spec["selector"], _rules(spec, "spec", "unhealthyConditions", "timeout"))
    if (timeout := spec.get("nodeStartupTimeout")) is not None:
        check = check._replace(startup_timeout=_timeout(timeout, "spec.nodeStartupTimeout"))
    if (limit := spec.get("maxUnhealthy")) is not None:
        limit = 0 if isinstance(limit, int) and limit < 0 else limit
        check = check._replace(max_unhealthy=_bounded_limit(limit, "spec.maxUnhealthy"))
    return check


def _medik8s(spec: Json) -> Check:
    for index, step in enumerate(spec.get("escalatingRemediations") or ()):
        _timeout(step["timeout"], f"spec.escalatingRemediations[{index}].timeout")
    ignored = [name for name in ("stormCooldownDuration", "healthyDelay") if spec.get(name) is not None]
    for name in ignored:
        parse_duration(spec[name], f"spec.{name}")

    rules = _rules(spec, "spec", "unhealthyConditions", "duration")
    if spec.get("unhealthyConditions") is None:
        rules = [Rule("Ready", status, timedelta(seconds=300)) for status in ("False", "Unknown")]
    pauses = ", ".join(map(repr, spec.get("pauseRequests") or ()))
    check = Check(
        MEDIK8S, spec["selector"], rules, paused_by=pauses and f"spec.pauseRequests ({pauses})", ignored_fields=ignored
    )
    if (spec.get("minHealthy") is None) == (spec.get("maxUnhealthy") is None):
        raise SlipwayError("spec: needs exactly one of spec.minHealthy and spec.maxUnhealthy.")
    if spec.get("minHealthy") is None:
        return check._replace(max_unhealthy=_bounded_limit(spec["maxUnhealthy"], "spec.maxUnhealthy"))
    return check._replace(min_healthy=_bounded_limit(spec["minHealthy"], "spec.minHealthy"))


def _cluster_name(spec: Mapping[str, Any]) -> str:
    """Optional here, since a cluster without Cluster API has no name to give."""
    if spec.get("clusterName") is None:
        return ""
    name = spec["clusterName"]
    selected = (spec["selector"].get("matchLabels") or {}).get(CLUSTER_LABEL, name)
    if selected != name:
        raise SlipwayError(
            f"spec.selector.matchLabels.{CLUSTER_LABEL}: {selected!r} is not spec.clusterName, {name!r}."
        )
    return name


def _rules(parent: Mapping[str, Any], path: str, field: str, timeout: str) -> list[Rule]:
    return [
        Rule(rule["type"], str(status_text(rule["status"])), _timeout(rule[timeout], f"{path}.{field}[{n}].{timeout}"))
        for n, rule in enumerate(parent.get(field) or ())
    ]


def _timeout(value: object, path: str) -> timedelta:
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


def without_templates(documents: list[Json]) -> list[Json]:
    """People keep a health check in one file with its remediation template, which is read from the cluster."""
    return [each for each in documents if not str(each.get("kind")).endswith("Template")] or documents
