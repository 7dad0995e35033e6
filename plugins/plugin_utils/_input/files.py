"""Private to slipway.kube. Loads the files and inline documents that the settings name, each file once."""

from __future__ import annotations

import contextlib
import os
import re
import ssl
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ...module_utils._api.rollout import gates
from ...module_utils._base.documents import parse_documents, unpack
from ...module_utils._base.errors import SlipwayError, each_of
from ...module_utils._base.json_data import Json
from ...module_utils._health.evaluation import validate_policy
from ...module_utils._health.policy import without_templates
from ...module_utils._model.settings import Settings
from ...module_utils._nodespec import disruption, kubeadm_config, pod_network
from ...module_utils._osc import document as osc
from . import task_files
from .os_configs import read_vaulted, within_limits

_VALIDATORS: Mapping[str, Callable[[dict[str, Any], str], None]] = {
    "kubeadm_config": kubeadm_config.validate,
    "os_configs": lambda document, source: osc.validate(within_limits(document, source), source),
    "cni_manifests": pod_network.validate_manifest,
    "addons": pod_network.validate_manifest,
    "health_checks": validate_policy,
    "gates": gates.validate,
    "disruption_rules": disruption.validate_rule,
}

_TASK_FILES = ("before_node", "after_node", "after_batch", "after_wave", "fence")


class Inputs:
    """If only some settings are `needed`, faulty files of the others are left out, and `unread` has the faults."""

    validators = _VALIDATORS

    def __init__(self, loader: Any, variables: Mapping[str, Any], needed: Collection[str] | None = None) -> None:
        self._needed = needed
        self.unread: dict[str, str] = {}
        self._loader, inventories = (
            loader,
            map(str, variables.get("ansible_inventory_sources") or []),
        )
        self._folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in inventories]
        self._checked: set[str] = set()
        self._files: dict[tuple[str, str], list[dict[str, Any]]] = {}

    def load(self, settings: Mapping[str, Any], inventory_folder: str | None) -> dict[str, Any]:
        """The settings, with a flat list of valid documents in place of each list of sources."""
        loaded = {
            key: list(self.documents(key, settings[key] or [], inventory_folder))
            for key in _VALIDATORS
            if settings.get(key, None) is not None
        }
        paths = {
            key: settings[key] and self.locate(settings[key], inventory_folder)
            for key in ("kubeconfig", "management_kubeconfig", "report_dir", "adopt_vars", *_TASK_FILES)
            if key in settings
        }
        for key in paths.keys() & set(_TASK_FILES):
            if paths[key] and paths[key] not in self._checked:
                with self._reading(key):
                    task_files.check(self._loader, paths[key], f"slipway_{key}")
                self._checked.add(paths[key])
        return {**settings, **loaded, **paths}

    @contextlib.contextmanager
    def _reading(self, key: str) -> Iterator[None]:
        try:
            yield
        except SlipwayError as error:
            if self._needed is None or key in self._needed:
                raise
            self.unread[str(error)] = key

    def for_hosts(self, settings: Settings, inventory_folder: str | None) -> Settings:
        """With the few paths and texts that a host's action plugins need, before the plan is made."""
        if settings.push and not settings.mirror_dir:
            raise SlipwayError("slipway_push needs slipway_mirror_dir, which slipway.kube.mirror fills.")
        local = settings.pick("mirror_dir", *(() if settings.backup_host else ("backup_dir",)))
        found: Json = {key: self.locate(path, inventory_folder) for key, path in local.items() if path}
        if settings.backup and not settings.backup_host and os.path.isfile(settings.backup):
            found["backup"] = os.path.abspath(settings.backup)
        texts = (self._authority(source, inventory_folder) for source in settings.ca_certificates or ())
        return replace(settings, **found, ca_certificates="".join(texts))

    def _authority(self, source: str, inventory_folder: str | None) -> str:
        where = "slipway_ca_certificates"
        text = source if "-----BEGIN" in source else self._read(self.locate(source, inventory_folder), where)
        blocks = re.findall(r"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----", text, re.A)
        pem = "".join(f"{block}\n" for block in blocks).replace("\r", "")
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
        except (ssl.SSLError, ValueError):
            raise SlipwayError(f"{where}: {source.splitlines()[0]} holds no certificate in PEM form.") from None
        return pem

    def locate(self, path: str, inventory_folder: str | None) -> str:
        """Relative to the working folder, unless it exists only beside the host's inventory, or another."""
        places = [os.path.join(each or "", os.path.expanduser(path)) for each in ("", inventory_folder, *self._folders)]
        return os.path.abspath(next(filter(os.path.exists, places), places[0]))

    def documents(self, key: str, sources: list[Any], inventory_folder: str | None) -> Iterator[dict[str, Any]]:
        for index, source in enumerate(sources):
            with self._reading(key):
                yield from self._documents_in(source, key, f"slipway_{key}[{index}]", inventory_folder)

    def _documents_in(self, source: Any, key: str, where: str, inventory_folder: str | None) -> list[dict[str, Any]]:
        if not isinstance(source, str):
            return self._valid(key, list(unpack([source], where)), where)
        if "\n" in source.strip() or source.lstrip().startswith("{"):
            return self._valid(key, parse_documents(source, where), where)
        if "://" in source:
            raise SlipwayError(f"{where} is a URL. Download the file, review it, and give its path.")
        path = self.locate(source, inventory_folder)
        if (key, path) not in self._files:
            self._files[key, path] = self._valid(key, parse_documents(self._read(path, where), path), path)
        return self._files[key, path]

    def _read(self, path: str, where: str) -> str:
        if not os.path.isfile(path):
            raise SlipwayError(f"{where}: there is no file {path}.")
        return read_vaulted(self._loader, path)

    def _valid(self, key: str, documents: list[dict[str, Any]], source: str) -> list[dict[str, Any]]:
        documents = without_templates(documents) if key == "health_checks" else documents
        names = [f"{source}, document {n}" for n in range(1, len(documents) + 1)] if len(documents) > 1 else [source]
        each_of(partial(self.validators[key], document, name) for document, name in zip(documents, names))
        return documents
