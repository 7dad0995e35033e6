"""Private to slipway.kube. Whether a cluster's hosts agree on the settings that they share."""

from __future__ import annotations

from collections.abc import Iterator

from .._base.wording import listing
from .._kube.membership import duplicates
from .._model.settings import Settings
from .._model.situation import Situation
from .variables import SHARED


def inventory_problems(situation: Situation) -> Iterator[str]:
    if not situation.control_planes and situation.hosts and not any(pool.serves for pool in situation.pools):
        yield f"Cluster {situation.name} has no host in the group kube_control_plane. It needs 1, 3 or 5."
    voices = [*filter(None, [situation.entry]), *situation.selected]
    for key in SHARED:
        if others := [host.name for host in voices if _given(host.settings, key) != _given(voices[0].settings, key)]:
            yield f"slipway_{key} differs between {voices[0].name} and {listing(others)}. Set it once for the cluster."
    settings = situation.settings
    needed = ("net.ipv6.conf.all.forwarding", "net.bridge.bridge-nf-call-ip6tables")
    sysctls = (pair for host in voices for pair in host.settings.sysctls.items())
    off = [key for key, value in sysctls if key.replace("/", ".") in needed and value != "1"]
    if off and any(":" in subnet for subnet in settings.pod_subnets):
        yield f"slipway_sysctls.{off[0]} must be 1, or pods have no IPv6."
    if not settings.adopted and (settings.api_proxy or settings.api_port != Settings.api_port):
        yield "slipway_api_proxy and slipway_api_port are only for a cluster that slipway.kube.adopt has described."
    names = {host.name: [host.node_name] for host in situation.hosts}
    yield from duplicates(names, "Node name", "Each must be a different machine, with its own slipway_node_name.")


def _given(settings: Settings, key: str) -> object:
    """What a pool's `vars` come to depends on the host that has read them."""
    return (
        [{**pool, "overrides": {}} for pool in settings.machine_pools] if key == "machine_pools" else settings.pick(key)
    )


def uneven_settings(situation: Situation) -> Iterator[str]:
    """Hosts may differ in these, but what is done for the whole cluster follows one of them."""
    for key, value in situation.settings.pick("report_dir", "break_lock", "gate_timeout").items():
        if others := [host.name for host in situation.selected if getattr(host.settings, key) != value]:
            yield (
                f"slipway_{key} counts as {value or 'unset'} for the cluster, though it differs on "
                f"{listing(others)}. Set it for all of the cluster's hosts."
            )
