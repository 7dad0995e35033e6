#!/usr/bin/env python3
"""Imports a file into AWX, and leaves alone the approval steps that are there: load.py FILE [options of awx]

`awx import` makes each approval step anew, and AWX then denies every approval that is waiting at it.
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml
from awxkit.api.pages.api import EXPORTABLE_RESOURCES

# The `awx` of this Python, which may not be on the PATH.
_AWX = "from awxkit.cli import run; run()"


def awx(*words: str, stdin: str = "") -> str:
    done = subprocess.run(
        [sys.executable, "-c", _AWX, *words], input=stdin, stdout=subprocess.PIPE, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{done.stdout.strip()}\nawx {words[0]} failed.")
    return done.stdout


def standing_approvals(options: list[str]) -> set[tuple[str, str, str]]:
    """By organization, workflow and identifier. One that a killed import left half made is not among them."""
    workflows, nodes = (
        json.loads(awx(kind, "list", "--all", *options, "-f", "json"))["results"]
        for kind in ("workflow_job_templates", "workflow_job_template_nodes")
    )
    names = {
        each["id"]: (each["summary_fields"].get("organization", {}).get("name"), each["name"]) for each in workflows
    }
    return {
        (*names[node["workflow_job_template"]], node["identifier"])
        for node in nodes
        if node["success_nodes"]
        and node["summary_fields"].get("unified_job_template", {}).get("unified_job_type") == "workflow_approval"
    }


def read(file: str) -> dict[str, list[dict[str, Any]]]:
    """`awx import` passes over what it does not know, and would report success for any file."""
    try:
        content = yaml.safe_load(Path(file).read_bytes())
    except (OSError, yaml.YAMLError) as error:
        sys.exit(f"{file} cannot be read: {error}")
    wanted = {key: each for key, each in content.items() if str(key)[:1] != "_"} if isinstance(content, dict) else {}
    if unknown := [key for key in wanted if key not in EXPORTABLE_RESOURCES]:
        sys.exit(f"{file}: AWX imports no {unknown[0]}. It imports {', '.join(EXPORTABLE_RESOURCES)}.")
    if not wanted:
        sys.exit(f"{file} has nothing for AWX, such as job_templates.")
    return wanted


def main(file: str, options: list[str]) -> None:
    wanted, standing = read(file), standing_approvals(options)
    for workflow in wanted.get("workflow_job_templates") or []:
        owner = (workflow.get("organization") or {}).get("name"), workflow.get("name")
        nodes = workflow.get("related", {}).get("workflow_nodes", [])
        for node in [each for each in nodes if (*owner, each.get("identifier")) in standing]:
            nodes.remove(node)
            print(f"The step {node['identifier']} of {workflow['name']} stays as it is.")
    awx("import", *options, "-f", "json", stdin=json.dumps(wanted, default=str))
    print(f"Imported {', '.join(f'{len(each or ())} {kind}' for kind, each in wanted.items())}.")


if __name__ == "__main__":
    if not sys.argv[1:] or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
