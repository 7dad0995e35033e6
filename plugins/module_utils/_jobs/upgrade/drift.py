"""Private to slipway.kube. What an upgrade changes besides versions, since a switch applies a node's whole document."""

from __future__ import annotations

from collections.abc import Iterator

from ..._base.versions import parse_version
from ..._base.wording import listing
from ..._model.host import Host
from ..._model.places import CONTAINERD_CONFIG
from ..._nodespec import disruption, node_config
from ..._nodespec.agent_config import without_files
from ..._osc.changes import changes_since, still_named
from ..._osc.containerd.loading import Loaded
from ..._osc.document import merge
from ..._osc.entry import Entry
from ..._osc.schema import AGENT_CONFIG
from ..._osc.wanted import edited_config, entry_of, files_for

# The versions, which a switch that was cut short leaves mixed, and a hash of the rest.
_IGNORED = (*node_config.OWN_FILES, AGENT_CONFIG)


def _changes(host: Host, layout: node_config.Layout) -> tuple[list[str], list[str], list[str]]:
    if not (applied := host.facts.applied):
        return [], [], []
    wanted = without_files(merge(node_config.node_config(host, layout, host.versions)), _IGNORED)
    files = {path: mark for path, mark in applied["files"].items() if path not in _IGNORED}
    return changes_since({**applied, "files": files}, wanted)


def refused(host: Host, layout: node_config.Layout, new_runtime: bool) -> Iterator[str]:
    """What the host would refuse at its switch, when the control plane has long been upgraded."""
    written, dropped, _units = _changes(host, layout)
    if not (applied := host.facts.applied):
        return
    for path in (*written, *dropped):
        if path in dropped and path in applied["readers"] and path not in applied["replaced"]:
            yield still_named(path, applied["readers"][path])
        elif path == applied["encryption_file"]:
            yield f"the encryption keys in {path} differ from the inventory. Run slipway.kube.configure first."
    if (
        new_runtime
        and applied["containerd_release"][0] < 2
        and not host.is_adopted
        and node_config.next_containerd(host)
    ):
        yield from _lost_with_new_containerd(host, layout, applied["containerd"]["found"])


def _lost_with_new_containerd(host: Host, layout: node_config.Layout, found: str) -> Iterator[str]:
    release = parse_version(node_config.next_containerd(host))[:2]
    spec = merge(node_config.node_config(host, layout, host.versions))["spec"]
    given = files_for(spec, host.facts.applied["hostname"] if host.facts.applied else "").get(CONTAINERD_CONFIG)
    if release >= (2, 0):
        config, asked = edited_config((given and entry_of(given)) or Entry(found.encode()), spec, release)
        loaded = Loaded(lambda pattern: {pattern: config.data} if pattern == CONTAINERD_CONFIG else {}, release)
        yield from map(str, loaded.losses(asked))


def carried_along(host: Host, layout: node_config.Layout) -> Iterator[str]:
    """Warnings, if the node differs from the inventory."""
    written, dropped, units = _changes(host, layout)
    readers = host.facts.applied["readers"] if host.facts.applied else {}
    units += sorted({name for path in written for name in readers.get(path, ())} - {*units})
    parts = {"change": written, "remove": dropped, "start, restart or stop": units}
    if words := "; ".join(f"{verb} {listing(names, 6)}" for verb, names in parts.items() if names):
        yield (
            f"has drifted, so the upgrade will also {words}. To keep that apart from the new versions, run "
            "slipway.kube.configure first."
        )
    if disruption.level_of([*written, *dropped], units, host.settings.disruption_rules) == "reboot":
        yield "its drift needs a reboot, which the upgrade leaves for slipway.kube.configure."
