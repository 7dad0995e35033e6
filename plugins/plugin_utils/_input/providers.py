"""Private to slipway.kube. Finds a pool's provider, so that a run never creates a machine that it could not delete."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.utils.collection_loader._collection_finder import _get_collection_role_path

from ...module_utils._base.errors import SlipwayError
from ...module_utils._base.json_data import Json
from . import task_files

ENTRY_POINTS = ("list", "create", "delete")


def find(spec: Json, locate: Callable[[str], str]) -> Json:
    """`provider` is what include_role takes. Ansible would look for a role beside our playbooks, not the user's."""
    name = spec["provider"]
    places = [locate(name), locate(f"roles/{name}"), *(f"{folder}/{name}" for folder in constants.DEFAULT_ROLES_PATH)]
    if folder := next((place for place in places if os.path.isdir(f"{place}/tasks")), None):
        return {"provider": folder, **_about(folder)}
    if name.count(".") == 2 and "/" not in name and (found := _get_collection_role_path(name)):
        return _about(found[1])
    raise SlipwayError(f"Pool {spec['name']}: there is no role {name}. Give its path, or its name in a collection.")


def _about(folder: str) -> Json:
    """In a failure, the role's own `no_log` cannot be told from the one that `create` always gets."""
    texts = (path.read_bytes() for path in Path(folder, "tasks").rglob("*.y*ml"))
    return {"provider_folder": folder, "uses_no_log": any(b"no_log:" in text for text in texts)}


def check(loader: Any, spec: Json) -> None:
    for name in ENTRY_POINTS:
        paths = [f"{spec['provider_folder']}/tasks/{name}.{ending}" for ending in ("yml", "yaml")]
        task_files.check(loader, next(filter(os.path.exists, paths), paths[0]), f"The provider of pool {spec['name']}")
