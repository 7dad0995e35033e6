"""Private to slipway.kube. Stores repair histories: on the Node, or while there is none, in a ConfigMap."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

from ..._base.json_data import Json
from ..._health import repair_history
from ..._health.repair_history import History
from .. import manifests, nodes
from ..client.connection import Connection

_RECORD = "slipway-repairs"
_PREFIX = "node."


def homeless(api: Connection) -> dict[str, str]:
    stored = manifests.recall(api, _RECORD)
    return {key.removeprefix(_PREFIX): text for key, text in stored.items() if key.startswith(_PREFIX)}


def forget(api: Connection, names: Collection[str]) -> None:
    """Of nodes that have left for good, or their repairs would count as in flight."""
    before = homeless(api)
    if (after := {name: text for name, text in before.items() if name not in names}) != before:
        _store(api, after)


def _store(api: Connection, histories: Mapping[str, str]) -> None:
    manifests.remember(api, _RECORD, {_PREFIX + name: text for name, text in histories.items()} or None)


def revise(api: Connection, name: str, change: Callable[[History], History]) -> tuple[History, History]:
    """Returns the history before and after. A Node that has been deleted once keeps its copy in the ConfigMap."""
    before = homeless(api)
    old = repair_history.parse(before.get(name))
    new = change(old)

    def patch(node: Json) -> Json | None:
        nonlocal old, new
        old = repair_history.parse(repair_history.on_node(node) or before.get(name))
        new = change(old)
        return repair_history.node_patch(node, old, new) if new.text() != repair_history.on_node(node) else None

    if exists := api.find(f"{nodes.NODES}/{name}"):
        nodes.update(api, name, patch)
    after = {key: text for key, text in before.items() if key != name}
    if (text := new.text()) and (new.vanished or not exists):
        after[name] = text
    if after != before:
        _store(api, after)
    return old, new
