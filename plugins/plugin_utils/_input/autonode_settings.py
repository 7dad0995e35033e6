"""Private to slipway.kube. Reads one cluster's variables for the playbook `autonode`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils._base.errors import SlipwayError, suggestion
from ...module_utils._base.json_data import Json
from ...module_utils._model.refusals import refused, refusing
from ...module_utils._rosa import objects
from ...module_utils._rosa.reconcile import OPTIONS
from .files import Inputs
from .os_configs import within_limits

VARIABLE = "slipway_autonode"
VARIABLES = (VARIABLE, "slipway_cluster", "slipway_kubeconfig", "slipway_management_kubeconfig")
_KEYS = {**OPTIONS, "manifests": {"type": "raw"}, "print_trust_policy": {"type": "bool", "default": False}}


_VALIDATORS = {"autonode.manifests": lambda each, where: objects.validate(within_limits(each, where), where)}


class AutoNodeInputs(Inputs):
    validators = _VALIDATORS

    def settings(self, given: Mapping[str, Any], default_cluster: str | None, folder: str | None) -> Json:
        """The module's parameters, with `manifests` (documents) and `print_trust_policy`."""
        settings = _read_mapping(given[VARIABLE])
        paths = {name: given.get(f"slipway_{name}") or None for name in ("kubeconfig", "management_kubeconfig")}
        for name, path in paths.items():
            if not isinstance(path, (str, type(None))):
                raise SlipwayError(f"slipway_{name} must be a path.")
        workload, management = (path and self.locate(path, folder) for path in paths.values())
        if not settings["cluster"] and not settings["control_plane"]:
            settings["cluster"] = str(given.get("slipway_cluster") or default_cluster or "")
            if not settings["cluster"]:
                raise refused("MissingVariable", "Set slipway_cluster to the cluster's name or id in OCM.")
        # Neither kubeconfig has a default: the current context may be any cluster.
        if settings["control_plane"] and not management:
            raise refused("MissingVariable", f"{VARIABLE}.control_plane needs slipway_management_kubeconfig.")
        sources = [] if settings["print_trust_policy"] else settings["manifests"] or []
        with refusing("InvalidInput"):
            manifests = list(
                self.documents("autonode.manifests", sources if isinstance(sources, list) else [sources], folder)
            )
        if manifests and not workload:
            raise refused(
                "MissingVariable", f"{VARIABLE}.manifests needs slipway_kubeconfig, for the ROSA cluster itself."
            )
        fixed = {"mode": "enabled", "kubeconfig": management, "context": None}
        return {**settings, **fixed, "workload_kubeconfig": workload, "manifests": manifests}


def _read_mapping(value: Any) -> Json:
    if not isinstance(value, Mapping):
        raise SlipwayError(f"{VARIABLE} must be a mapping, with role_arn at least. With -e, write it as JSON.")
    # Without a space after its colon, YAML reads `token:VALUE` as one key.
    if unknown := [re.sub(r"(?s)([:=\s]).+", r"\1...", str(key)) for key in value if key not in _KEYS]:
        raise SlipwayError(
            "\n".join(f"{VARIABLE} has no key {key}.{suggestion(key.lower(), _KEYS)}" for key in unknown)
        )
    # A survey's unanswered question is empty text.
    checked = ArgumentSpecValidator(_KEYS).validate(
        {key: item for key, item in value.items() if item not in (None, "")}
    )
    if checked.error_messages:
        raise SlipwayError(f"{VARIABLE}: {'; '.join(checked.error_messages)}")
    return checked.validated_parameters
