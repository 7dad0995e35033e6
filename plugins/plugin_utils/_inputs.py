"""Private to slipway.kube. Loads the files and inline documents that the settings name, each file once."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._cluster.settle import validate_gate
from ..module_utils._decide import kubeadm_config, pod_network
from ..module_utils._decide.errors import SlipwayError
from ..module_utils._decide.health import validate_policy
from ..module_utils._documents import parse_documents, read_text, unpack
from ..module_utils._osc import document as osc

_VALIDATORS: dict[str, Callable[[dict[str, Any], str], None]] = {
    "kubeadm_config": kubeadm_config.validate,
    "os_configs": osc.validate,
    "cni_manifests": pod_network.validate_manifest,
    "health_checks": validate_policy,
    "gates": validate_gate,
}

_TASK_FILES = ("before_node", "after_node", "after_batch", "fence")


def locate(path: str, inventory_folder: str | None) -> str:
    """Relative to the working folder, unless it exists only beside the inventory."""
    path = os.path.expanduser(path)
    beside = os.path.join(inventory_folder or "", path)
    return os.path.abspath(beside if os.path.exists(beside) and not os.path.exists(path) else path)


class Inputs:
    def __init__(self, loader: Any) -> None:
        self._loader = loader
        self._task_files: set[str] = set()
        self._files: dict[tuple[str, str], list[dict[str, Any]]] = {}

    def load(self, settings: Mapping[str, Any], inventory_folder: str | None) -> dict[str, Any]:
        """The settings, with a flat list of valid documents in place of each list of sources."""
        loaded = {key: list(self._documents(key, settings[key] or [], inventory_folder)) for key in _VALIDATORS}
        paths = {
            key: settings[key] and locate(settings[key], inventory_folder)
            for key in ("kubeconfig", "report_dir", *_TASK_FILES)
        }
        for key in _TASK_FILES:
            if paths[key] and paths[key] not in self._task_files:
                self._check_tasks(paths[key], f"slipway_{key}")
                self._task_files.add(paths[key])
        return {**settings, **loaded, **paths}

    def _check_tasks(self, path: str, where: str) -> None:
        """Ansible would find a broken task file only when a node is already drained."""
        if not os.path.isfile(path):
            raise SlipwayError(f"{where}: there is no file {path}.")
        try:
            tasks = self._loader.load_from_file(path, cache="none")
        except AnsibleError as error:
            raise SlipwayError(f"{where}: {path} is not valid YAML: {error}") from None
        if not isinstance(tasks, list) or not all(isinstance(task, Mapping) and "hosts" not in task for task in tasks):
            raise SlipwayError(f"{where}: {path} must be a list of tasks.")

    def _documents(self, key: str, sources: list[Any], inventory_folder: str | None) -> Iterator[dict[str, Any]]:
        for index, source in enumerate(sources):
            where = f"slipway_{key}[{index}]"
            if not isinstance(source, str):
                yield from _valid(key, list(unpack([source], where)), where)
            elif "\n" in source.strip():
                yield from _valid(key, parse_documents(source, where), where)
            elif "://" in source:
                raise SlipwayError(f"{where} is a URL. Download the file, review it, and give its path.")
            else:
                path = locate(source, inventory_folder)
                if (key, path) not in self._files:
                    self._files[key, path] = _valid(key, parse_documents(self._read(path, where), path), path)
                yield from self._files[key, path]

    def _read(self, path: str, where: str) -> str:
        if not os.path.isfile(path):
            raise SlipwayError(f"{where}: there is no file {path}.")
        plain = self._loader.get_real_file(path)  # Decrypts a vaulted file.
        try:
            return read_text(plain)
        finally:
            self._loader.cleanup_tmp_file(plain)


def _valid(key: str, documents: list[dict[str, Any]], source: str) -> list[dict[str, Any]]:
    for number, document in enumerate(documents, 1):
        _VALIDATORS[key](document, f"{source}, document {number}" if len(documents) > 1 else source)
    return documents
