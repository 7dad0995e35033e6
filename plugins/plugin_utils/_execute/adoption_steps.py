"""Private to slipway.kube. Writes the variables that describe an adopted cluster, and moves its endpoint."""

from __future__ import annotations

import re
from collections import defaultdict

import yaml

from ...module_utils._api import endpoint
from ...module_utils._base.errors import SlipwayError
from ...module_utils._base.json_data import Json
from ...module_utils._model.results import StepResult
from ...module_utils._model.steps.adoption import MoveEndpoint, WriteVariables
from ...module_utils._system.files import read_text, write_atomically
from .executor import Running, execute

_HEADER = """\
---
# The cluster {cluster}, as slipway.kube.adopt found it. Every later job needs these variables: keep this file in the
# group_vars of the cluster's hosts. It is yours to edit, and has no secret.
"""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """What a cluster says must not become a template."""
        tag = "!unsafe" if re.search(r"\{[{%#]|^#jinja2", text) else "tag:yaml.org,2002:str"
        return self.represent_scalar(tag, text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def text_of(cluster: str, variables: Json, by_host: dict[str, Json]) -> str:
    hosts: dict[str, Json] = defaultdict(dict)
    for name, values in by_host.items():
        for host, value in values.items():
            hosts[host][name] = value
    named = {f"slipway_{name}": value for name, value in variables.items()}
    parts = [_HEADER.format(cluster=cluster), yaml.dump(named, Dumper=_Dumper, sort_keys=False)]
    if hosts:
        parts += [
            "\n# What the hosts differ in. The inventory's own variables go before these.\n",
            yaml.dump({"adopted_hosts": dict(hosts)}, Dumper=_Dumper),
            'slipway_host_defaults: "{{ adopted_hosts[inventory_hostname] | default({}) }}"\n',
        ]
    return "".join(parts)


@execute.register
def _write_variables(step: WriteVariables, run: Running) -> StepResult:
    """A file that says something else may have been edited, so it stays."""
    text, present = text_of(run.context["cluster"], step.variables, step.by_host), read_text(step.path)
    if text == present:
        return {}
    path = step.path if present is None else f"{step.path}.new"
    try:
        write_atomically(path, text.encode(), 0o644)
    except OSError as error:
        raise SlipwayError(f"slipway_adopt_vars {path} cannot be written: {error.strerror}.") from error
    warnings = [f"{step.path} says something else, so it stays. Compare it with {path}."] * (present is not None)
    # A file on AWX's disk does not outlast the job.
    summary = text.splitlines() if step.shown else []
    return {"changed": True, "outcome": {"summary": summary, "repaired": [], "warnings": warnings, "shortfalls": []}}


@execute.register
def _move_endpoint(step: MoveEndpoint, run: Running) -> StepResult:
    endpoint.move(run.api, step.old, step.new)
    return {"changed": True}
