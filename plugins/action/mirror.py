# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lists and fetches, on the controller, every file and image that the inventory's hosts would download."""

from __future__ import annotations

import json
import os
import platform
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ..module_utils._base.errors import SlipwayError
from ..module_utils._base.wording import by_message
from ..module_utils._model.host import Host
from ..module_utils._model.refusals import refused, refusing
from ..module_utils._model.settings import Settings
from ..module_utils._model.sources import Sources
from ..module_utils._node.install import fetch, network
from ..module_utils._node.install.mirror import on_the_way
from ..module_utils._nodespec import artifacts, closed_network, kubeadm_config, node_config, pod_network
from ..module_utils._osc.containerd.config import hosts_files
from ..module_utils._system.archive import checksum_of
from ..module_utils._system.commands import architecture, run
from ..module_utils._system.files import make_folders, publish, read_text, remove, temporary_name, write_atomically
from ..plugin_utils._action import ControllerAction, plain
from ..plugin_utils._image_store import ImageStore
from ..plugin_utils._input.files import Inputs

_DECIDING = (
    "_url",
    "version",
    "versions",
    "_source",
    "checksums",
    "mirrors",
    "cni_manifests",
    "addons",
    "kubeadm_config",
    "_dir",
    "_from",
    "_arch",
)
_PACKAGES = (
    "From the distribution, hosts also need iptables, haproxy without slipway_api_endpoint, and conntrack before 1.32."
)


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        self._lines: dict[str, bool] = {}
        self._missed: list[str] = []
        try:
            for settings in _distinct_settings(variables, self._loader):
                self._fill(settings)
        except OSError as error:
            raise refused("InvalidInput", f"The mirror cannot be written: {error}.") from None
        verb = "Would fetch" if self._task.check_mode else "Fetched"
        lines = [f"{verb if new else 'Has'} {name}" for name, new in self._lines.items()]
        return {"changed": any(self._lines.values()), "lines": [*lines, *self._missed, _PACKAGES]}

    def _fill(self, settings: Settings) -> None:
        goal, folder = settings.version or "", settings.mirror_dir or ""
        network.use(json.dumps(settings.pick(*closed_network.SETTINGS)))
        newest, start = partial(fetch.newest_patch, settings.release_url), settings.mirror_from
        if start and int(start.split(".")[1]) > int(goal.split(".")[1]):
            raise refused("InvalidVariable", f"slipway_mirror_from, {start}, is newer than slipway_version, {goal}.")
        first = on_the_way(None, start, settings.versions, newest) if start else []
        versions = [*first, *on_the_way(start, goal, settings.versions, newest)]
        local, images = (
            artifacts.in_folder(settings, folder),
            pod_network.images([settings.cni_manifests, settings.addons]),
        )
        for version in versions:
            wanted = artifacts.wanted_versions(settings, version, True, settings.runtime_source)
            for arch in settings.mirror_arch:
                for source, target in zip(*(artifacts.downloads(each, wanted, arch) for each in (settings, local))):
                    self._note(source["url"], self._save(source, target))
                for tool in artifacts.optional_downloads(replace(settings, push=False), wanted, arch):
                    [target] = artifacts.downloads(local, {tool["name"]: tool["version"]}, arch)
                    try:
                        self._note(tool["url"], self._save(tool, target))
                    except SlipwayError as error:
                        self._missed.append(f"The nodes go without {tool['name']}: {error}")
            images += _images(settings, local, version)
        # Hosts read these to learn what "1.34" means. Of two patches of one minor, the later wins.
        markers = {version.rpartition(".")[0]: f"v{version}" for version in versions}
        for series, text in markers.items():
            path = fetch.local_path(f"{local.release_url}/stable-{series}.txt")
            if read_text(path) != text and not self._task.check_mode:
                write_atomically(path, text.encode(), 0o644)
        store, hosts = (
            ImageStore(folder),
            dict(hosts_files({"containerd": {"registries": node_config.registries(settings)}})),
        )
        for image in dict.fromkeys(images):
            if self._task.check_mode:
                self._note(image, image not in store.entries)
            else:
                self._note(image, store.add(image, settings.mirror_arch, lambda path: hosts.get(path, "").encode()))

    def _note(self, name: str, new: bool) -> None:
        self._lines[name] = self._lines.get(name, False) or new

    def _save(self, source: Mapping[str, str], target: Mapping[str, str]) -> bool:
        """Whether it was missing or damaged."""
        path, sums, expected = (
            fetch.local_path(target["url"]),
            fetch.local_path(target["checksum_url"]),
            fetch.published_checksum(source),
        )
        if os.path.exists(path) and os.path.exists(sums) and checksum_of(path) == expected:
            return False
        if not self._task.check_mode:
            make_folders(os.path.dirname(path))
            try:
                fetch.save(source, temporary_name(path))
                fetch.save_checksums(source, sums)
                publish(temporary_name(path), path)
            finally:
                remove(temporary_name(path))
        return True


def _distinct_settings(variables: Mapping[str, Any], loader: Any) -> list[Settings]:
    inputs, problems, unset, distinct = Inputs(loader, variables), [], [], {}
    for name in variables["ansible_play_hosts_all"]:
        own = variables["hostvars"][name]
        read = plain(own["__observe_settings"])
        problems += [(name, text) for text in read["problems"]]
        unset += [
            (name, f"slipway_{key} is not set.") for key in ("version", "mirror_dir") if not read["settings"][key]
        ]
        key = json.dumps({key: value for key, value in read["settings"].items() if key.endswith(_DECIDING)})
        # A host that is sent its files may have no proxy, where the controller needs the others'.
        if key not in distinct or read["settings"]["proxy"]:
            distinct[key] = read["settings"], own.get("inventory_dir")
    if problems or unset:
        raise refused("InvalidVariable" if problems else "MissingVariable", " ".join(by_message(problems or unset)))
    with refusing("InvalidInput"):
        return [Settings(**inputs.load(*each)) for each in distinct.values()]


def _images(settings: Settings, local: Sources, version: str) -> list[str]:
    """Only a release's own kubeadm knows them."""
    if platform.system() != "Linux":
        raise refused("MissingDependency", "mirror asks kubeadm for the images, so it must run on Linux.")
    cluster = kubeadm_config.users(Host("", settings), "ClusterConfiguration")
    source, kept = (artifacts.downloads(each, {"kubeadm": version}, architecture())[0] for each in (settings, local))
    with tempfile.TemporaryDirectory() as scratch:
        fetch.save(kept if os.path.exists(fetch.local_path(kept["url"])) else source, program := f"{scratch}/kubeadm")
        os.chmod(program, 0o700)
        document = json.dumps(kubeadm_config.for_images(cluster, version)[0])
        named = run([program, "config", "images", "list", "--config=/dev/stdin"], stdin=document).stdout.split()
    return [*named, *filter(None, map(artifacts.etcdutl_image, named))]
