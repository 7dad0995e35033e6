"""Private to slipway.kube. Finds a pool's provider, so that a run never creates a machine that it could not delete."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.utils.collection_loader._collection_finder import _get_collection_role_path

from ...module_utils._base.errors import SlipwayError
from ...module_utils._model.settings import PoolSpec
from . import task_files

ENTRY_POINTS = ("list", "create", "delete")


def locate(spec: PoolSpec, locate_path: Callable[[str], str]) -> None:
    """Makes `provider` what include_role takes. Ansible would look for a role beside our playbooks, not the user's."""
    name = spec["provider"]
    places = [*map(locate_path, (name, f"roles/{name}")), *(f"{each}/{name}" for each in constants.DEFAULT_ROLES_PATH)]
    if folder := next((place for place in places if os.path.isdir(f"{place}/tasks")), None):
        spec["provider"] = folder
    elif name.count(".") == 2 and "/" not in name and (found := _get_collection_role_path(name)):
        folder = str(found[1])
    else:
        raise SlipwayError(f"Pool {spec['name']}: there is no role {name}. Give its path, or its name in a collection.")
    # In a failure, the role's own `no_log` cannot be told from the one that `create` always gets.
    texts = (path.read_bytes() for path in Path(folder, "tasks").rglob("*.y*ml"))
    spec["provider_folder"], spec["uses_no_log"] = folder, any(b"no_log:" in text for text in texts)


def check(loader: Any, spec: PoolSpec) -> None:
    for name in ENTRY_POINTS:
        paths = [f"{spec['provider_folder']}/tasks/{name}.{ending}" for ending in ("yml", "yaml")]
        task_files.check(loader, next(filter(os.path.exists, paths), paths[0]), f"The provider of pool {spec['name']}")
