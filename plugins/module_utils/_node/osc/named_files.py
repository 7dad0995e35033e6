"""Private to slipway.kube. The files that the control plane's components and the kubelet read when they start."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping

from ..._base.errors import SlipwayError
from ..._model.places import KUBELET_CONFIG
from ..._osc.entry import Entry
from .disk import Disk

COMPONENTS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
KUBELET = "kubelet.service"
_KUBELET_SOURCES = (KUBELET_CONFIG, "/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet")
_KUBELET_DROP_INS = "/etc/systemd/system/kubelet.service.d"
# No configuration is larger. A binary or a log is, and names nothing.
_MAX_BYTES = 2**20
_VALUE = r"""['"]?([^\s'",{}\[\]]+)"""
_FLAG = re.compile(r"""--([\w-]+)(?:[= ]|['"]?\n\s*- )['"]?([^\s'"\]]+)""")
# As in a kubeconfig, or in the configuration of admission, authorization, egress or the kubelet.
_FIELD = re.compile(
    rf"""(?i)(?:path|file|conf|config|certificate|authority|key|cert|bundle|command)['"]?: *{_VALUE}""",
)
_OUTPUTS = ("audit-log-path", "log-file", "log-outputs")


def manifest_of(component: str) -> str:
    return f"/etc/kubernetes/manifests/{component}.yaml"


def uncommented(text: str) -> str:
    return re.sub(r"(?m)^\s*#.*", "", text)


class View:
    """A host's files, as they will be once `changes` are made."""

    def __init__(self, disk: Disk, changes: Mapping[str, Entry | None] | None = None) -> None:
        self.disk, self._changes = disk, dict(changes or {})
        self._by_place = {self.place(path): entry for path, entry in self._changes.items()}

    def after(self, changes: Mapping[str, Entry | None]) -> View:
        return View(self.disk, {**self._changes, **changes})

    def place(self, path: str) -> str:
        """The same for every path that leads to one file."""
        try:
            return self.disk.locate(path)
        except (SlipwayError, ValueError):
            return ""

    def entry(self, path: str) -> Entry | None:
        if (place := self.place(path)) in self._by_place:
            return self._by_place[place]
        try:
            return Entry() if os.lstat(place).st_size > _MAX_BYTES else self.disk.read(path)
        except (SlipwayError, OSError, ValueError):
            return None

    def text(self, path: str) -> str:
        """Without comment lines."""
        entry = self.entry(path)
        return uncommented(entry.data[:_MAX_BYTES].decode(errors="replace")) if entry else ""

    def files_in(self, folder: str) -> list[str]:
        present = (
            f"{folder}/{os.path.basename(path)}" for path in glob.glob(f"{glob.escape(self.disk.root + folder)}/*")
        )
        planned = (path for path in self._changes if os.path.dirname(path) == folder)
        return sorted(filter(self.entry, {*present, *planned}))

    def changes_in(self, folder: str) -> bool:
        return any(os.path.dirname(path) == folder for path in self._changes)


def mounts(manifest: str) -> dict[str, str]:
    """The host's path for each path in the container."""
    items = re.split(r"\n\s*- ", manifest)

    def field(item: str, name: str) -> str:
        found = re.search(rf"\b{name}: *{_VALUE}", item)
        return found[1].rstrip("/") if found else ""

    volumes = {field(item, "name"): field(item, "path") for item in items if "hostPath:" in item}
    return {
        field(item, "mountPath"): f"{volumes[field(item, 'name')]}/{field(item, 'subPath')}".rstrip("/")
        for item in items
        if "mountPath:" in item and field(item, "name") in volumes
    }


def _on_host(path: str, mounted: Mapping[str, str]) -> str:
    holder = max((each for each in mounted if f"{path}/".startswith(f"{each}/")), key=len, default="")
    return mounted.get(holder, "") + path[len(holder) :]


def _beside(namer: str, name: str) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(namer), name))


def _in_flags(text: str) -> Iterator[str]:
    for name, value in _FLAG.findall(text):
        if name not in _OUTPUTS:
            yield from (os.path.normpath(part) for part in re.split(r"[,:]", value) if part.startswith("/"))


def _reach(view: View, named: Iterable[str], mounted: Mapping[str, str]) -> set[str]:
    found: set[str] = set()
    pending = list(named)
    while pending:
        inside = pending.pop()
        # A value that is no file may be a key, so it is never returned.
        if (path := _on_host(inside, mounted)) not in found and (entry := view.entry(path)):
            found.add(path)
            pending += [
                _beside(inside, name) for name in ([entry.link] if entry.link else _FIELD.findall(view.text(path)))
            ]
    return found


def read_by(view: View, reader: str) -> set[str]:
    """The files that are there, and that a component or the kubelet names, or that those name in turn."""
    if reader == KUBELET:
        if not view.entry(KUBELET_CONFIG):
            return set()
        flags = "\n".join(map(view.text, (*_KUBELET_SOURCES, *view.files_in(_KUBELET_DROP_INS))))
        return _reach(view, [KUBELET_CONFIG, *_in_flags(flags)], {}) - {KUBELET_CONFIG}
    manifest = view.text(manifest_of(reader))
    mounted, variables = mounts(manifest), re.findall(r"""\bvalue: *['"]?(/[^\s'",}]+)""", manifest)
    return _reach(view, [*_in_flags(manifest), *variables, *mounted], mounted)


def readers_of(view: View, paths: Iterable[str]) -> dict[str, list[str]]:
    """Leaves out the paths that nothing reads."""
    places = {path: view.place(path) for path in paths}
    read = {reader: set(map(view.place, read_by(view, reader))) for reader in (*COMPONENTS, KUBELET) if places}
    found = {path: [reader for reader in read if place in read[reader]] for path, place in places.items()}
    return {path: readers for path, readers in found.items() if readers}


def flagged(view: View, component: str, flag: str) -> str | None:
    """The host's file that a flag names, after any links."""
    manifest = view.text(manifest_of(component))
    if not (inside := dict(_FLAG.findall(manifest)).get(flag, "").rstrip(",")):
        return None
    mounted = mounts(manifest)
    for _link in range(8):
        if (entry := view.entry(_on_host(inside, mounted))) and entry.link:
            inside = _beside(inside, entry.link)
    return _on_host(inside, mounted)


def mounted_folders(view: View) -> set[str]:
    """A static pod does not start without them, however empty."""
    return {path for component in COMPONENTS for path in mounts(view.text(manifest_of(component))).values()}
