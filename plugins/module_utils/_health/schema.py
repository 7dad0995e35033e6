"""Private to slipway.kube. The fields of the four kinds of health-check document."""

from __future__ import annotations

from .._base.validation import matching

CAPI_V1BETA1 = "cluster.x-k8s.io/v1beta1"
CAPI_V1BETA2 = "cluster.x-k8s.io/v1beta2"
OPENSHIFT = "machine.openshift.io/v1beta1"
MEDIK8S = "remediation.medik8s.io/v1alpha1"
API_VERSIONS = {"MachineHealthCheck": (CAPI_V1BETA2, CAPI_V1BETA1, OPENSHIFT), "NodeHealthCheck": (MEDIK8S,)}

_RESERVED_CONDITIONS = ("Ready", "Available", "HealthCheckSucceeded", "OwnerRemediated", "ExternallyRemediated")
_name = matching(r"(?s).+", "a name")


def status_text(status: object) -> object:
    """YAML reads an unquoted True or False as a boolean."""
    return str(status) if isinstance(status, bool) else status


def _node_status(status: object) -> str | None:
    return _name(status_text(status))


def _machine_status(status: object) -> str | None:
    return matching("True|False|Unknown", "True, False or Unknown")(status_text(status))


def _machine_condition(kind: object) -> str | None:
    circular = f"{kind} depends on the health check's own result. Use another type."
    return circular if kind in _RESERVED_CONDITIONS else _name(kind)


_NODE = {"type*": _name, "status*": _node_status}
_MACHINE = {"type*": _machine_condition, "status*": _machine_status}
_TEMPLATE = dict.fromkeys(("apiVersion", "kind", "name", "namespace", "uid", "resourceVersion", "fieldPath"), object)
_ANY_SPEC = {"selector*": dict, "maxUnhealthy": object, "remediationTemplate": _TEMPLATE}
_OPENSHIFT_SPEC = {**_ANY_SPEC, "unhealthyConditions": [{**_NODE, "timeout*": object}], "nodeStartupTimeout": object}
_SPECS = {
    CAPI_V1BETA2: {
        "clusterName": _name,
        "selector*": dict,
        "checks": {
            "nodeStartupTimeoutSeconds": object,
            "unhealthyNodeConditions": [{**_NODE, "timeoutSeconds*": object}],
            "unhealthyMachineConditions": [{**_MACHINE, "timeoutSeconds*": object}],
        },
        "remediation": {
            "triggerIf": {"unhealthyLessThanOrEqualTo": object, "unhealthyInRange": object},
            "templateRef": _TEMPLATE,
        },
    },
    CAPI_V1BETA1: {
        **_OPENSHIFT_SPEC,
        "clusterName": _name,
        "unhealthyMachineConditions": [{**_MACHINE, "timeout*": object}],
        "unhealthyRange": object,
    },
    OPENSHIFT: _OPENSHIFT_SPEC,
    MEDIK8S: {
        **_ANY_SPEC,
        "unhealthyConditions": [{**_NODE, "duration*": object}],
        "pauseRequests": list,
        "escalatingRemediations": [{"remediationTemplate": _TEMPLATE, "order": object, "timeout*": object}],
        **dict.fromkeys(("minHealthy", "stormCooldownDuration", "healthyDelay"), object),
    },
}
_METADATA = {
    **dict.fromkeys(("name", "labels", "generateName", "uid", "resourceVersion", "generation", "selfLink"), object),
    **dict.fromkeys(("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"), object),
    **dict.fromkeys(("ownerReferences", "finalizers", "managedFields"), object),
    "namespace": str,
    "annotations": dict,
}
DOCUMENTS = {
    version: {"apiVersion": str, "kind": str, "metadata": _METADATA, "spec*": spec, "status": object}
    for version, spec in _SPECS.items()
}
