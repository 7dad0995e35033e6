"""Private to slipway.kube. What `awx import` needs to run a job template once for each cluster, wave after wave.

Each wave is a workflow of its own, and one more runs them in a row. In a single workflow, every job would need an edge
to every job of the next wave: 10,000 for two waves of 100, each a request that rebuilds AWX's graph.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._base.json_data import Json


@dataclass(frozen=True, order=True)
class Cluster:
    wave: int
    name: str
    limit: str
    at_once: int | None = None


def workflows(template: Json, clusters: Sequence[Cluster]) -> list[Json]:
    """The one to launch comes first. `template` is the job template's entry in the file for `awx import`."""
    key = template["natural_key"]
    stages = dict(_stages(sorted(clusters)))
    # An import removes no node or edge, so under an old name a cluster would stay in its old stage too.
    shape = json.dumps({name: [each.name for each in members] for name, members in stages.items()})
    title = f"{key['name']} in waves {hashlib.sha256(shape.encode()).hexdigest()[:8]}"
    waves, steps = [], {}
    for name, members in stages.items():
        jobs = {each.name: {"unified_job_template": key, "limit": each.limit} for each in members}
        wave = _workflow(f"{title}, {name}", key["organization"], jobs, in_a_row=False)
        # Or else it would drop the answers that were given to the outer workflow.
        waves.append({**wave, "ask_variables_on_launch": True})
        steps[name] = {"unified_job_template": wave["natural_key"]}
    outer = _workflow(title, key["organization"], steps, in_a_row=True)
    outer["related"]["survey_spec"] = template["related"]["survey_spec"]
    return [{**outer, "survey_enabled": True}, *waves]


def _stages(clusters: Sequence[Cluster]) -> Iterator[tuple[str, Sequence[Cluster]]]:
    """The clusters that run together. A wave is split at `slipway_max_clusters`, so that a failure holds the rest."""
    for number in sorted({each.wave for each in clusters}):
        members = [each for each in clusters if each.wave == number]
        size = min(each.at_once or len(members) for each in members)
        for start in range(0, len(members), size):
            part = f", group {start // size + 1}" if size < len(members) else ""
            yield f"wave {number}{part}", members[start : start + size]


def _workflow(name: str, organization: Json, nodes: dict[str, Json], *, in_a_row: bool) -> Json:
    """In a row, each node waits for the success of the one before it. Otherwise all start at once."""
    key = {"type": "workflow_job_template", "name": name, "organization": organization}
    keys = [{"type": "workflow_job_template_node", "workflow_job_template": key, "identifier": each} for each in nodes]
    related = [
        {
            "identifier": identifier,
            "natural_key": keys[index],
            **fields,
            "related": {"success_nodes": keys[index + 1 : index + 2] if in_a_row else []},
        }
        for index, (identifier, fields) in enumerate(nodes.items())
    ]
    return {"name": name, "natural_key": key, "organization": organization, "related": {"workflow_nodes": related}}
