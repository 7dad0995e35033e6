#!/usr/bin/env python3
"""Imports a file into AWX, and leaves alone the approval steps that are there: load.py FILE [options of awx]

`awx import` makes each approval step anew, and AWX then denies every approval that is waiting at it.
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

import yaml


def awx(*words: str, stdin: str = "") -> str:
    done = subprocess.run(["awx", *words], input=stdin, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(f"{done.stdout.strip()}\nawx {words[0]} failed.")
    return done.stdout


def standing_approvals(options: list[str]) -> set[tuple[int, str]]:
    """By their workflow's id and their identifier. One that a killed import left half made is not among them."""
    nodes = json.loads(awx("workflow_job_template_nodes", "list", "--all", *options, "-f", "json"))["results"]
    return {
        (node["workflow_job_template"], node["identifier"])
        for node in nodes
        if node["success_nodes"]
        and node["summary_fields"].get("unified_job_template", {}).get("unified_job_type") == "workflow_approval"
    }


def main(file: str, options: list[str]) -> None:
    try:
        wanted = yaml.safe_load(Path(file).read_bytes())
    except (OSError, yaml.YAMLError) as error:
        sys.exit(f"{file} cannot be read: {error}")
    standing = standing_approvals(options)
    ids = {
        (each["summary_fields"].get("organization", {}).get("name"), each["name"]): each["id"]
        for each in json.loads(awx("workflow_job_templates", "list", "--all", *options, "-f", "json"))["results"]
    }
    for workflow in wanted.get("workflow_job_templates", []):
        number, nodes = (
            ids.get((workflow["organization"]["name"], workflow["name"])),
            workflow["related"]["workflow_nodes"],
        )
        nodes[:] = [node for node in nodes if (number, node["identifier"]) not in standing]
    awx("import", *options, "-f", "json", stdin=json.dumps(wanted))


if __name__ == "__main__":
    if not sys.argv[1:] or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
