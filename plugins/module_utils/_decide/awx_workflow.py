"""Private to slipway.kube. What `awx import` needs to run a job template once for each cluster, wave after wave.

Each wave is a workflow of its own, and one more runs them in a row. In a single workflow, every job would need an edge
to every job of the next wave: 10,000 for two waves of 100, each a request that rebuilds AWX's graph.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from .model import Json


@dataclass(frozen=True, order=True)
class Cluster:
    wave: int
    name: str
    limit: str
    at_once: int | None = None


def workflows(template: Json, clusters: Sequence[Cluster]) -> list[Json]:
    """The one to launch comes first. `template` is the job template's entry in the file for `awx import`."""
    clusters, key = sorted(clusters), template["natural_key"]
    # An import removes no node or edge, so under an old name a cluster would stay in its old wave too.
    shape = json.dumps([(each.wave, each.name, each.at_once) for each in clusters])
    title = f"{key['name']} in waves {hashlib.sha256(shape.encode()).hexdigest()[:8]}"
    waves, steps = [], {}
    for number in sorted({each.wave for each in clusters}):
        members = [each for each in clusters if each.wave == number]
        jobs = {each.name: {"unified_job_template": key, "limit": each.limit} for each in members}
        lanes = min(each.at_once or len(jobs) for each in members)
        wave = _workflow(f"{title}, wave {number}", key["organization"], jobs, lanes)
        # Or else it would drop the answers that were given to the outer workflow.
        waves.append({**wave, "ask_variables_on_launch": True})
        steps[f"wave {number}"] = {"unified_job_template": wave["natural_key"]}
    outer = _workflow(title, key["organization"], steps, 1)
    outer["related"]["survey_spec"] = template["related"]["survey_spec"]
    return [{**outer, "survey_enabled": True}, *waves]


def _workflow(name: str, organization: Json, nodes: dict[str, Json], lanes: int) -> Json:
    """The nodes are dealt into lanes, and each waits for the success of the one before it in its lane."""
    key = {"type": "workflow_job_template", "name": name, "organization": organization}
    keys = [{"type": "workflow_job_template_node", "workflow_job_template": key, "identifier": each} for each in nodes]
    related = [
        {
            "identifier": identifier,
            "natural_key": keys[index],
            **fields,
            "related": {"success_nodes": keys[index + lanes : index + lanes + 1]},
        }
        for index, (identifier, fields) in enumerate(nodes.items())
    ]
    return {"name": name, "natural_key": key, "organization": organization, "related": {"workflow_nodes": related}}
