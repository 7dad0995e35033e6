"""Private to slipway.kube. Decides how kube-proxy and CoreDNS must change to have the inventory's settings."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..._base import setting_changes
from ..._base.json_data import Json, field_at
from ..._base.wording import listing
from ..._model.cluster import Cluster
from ..._model.situation import Situation
from ..._model.steps.api import ChangeSystemAddon
from ..._nodespec import kubeadm_config, layout
from .kubeadm_settings import KubeadmSettings

_PROXY = "KubeProxyConfiguration"
_MODES = ("iptables", "ipvs", "nftables")


class Due(NamedTuple):
    step: ChangeSystemAddon
    words: str


def step(name: str, text: str | None, image: str | None, situation: Situation) -> ChangeSystemAddon:
    title = f"Roll out the settings of {name}"
    owned = name == "coredns" and bool(situation.settings.corefile)
    asked = kubeadm_config.users(situation.control_planes[0], _PROXY) if name == "kube-proxy" else {}
    return ChangeSystemAddon(title, name, text, image, owned, asked, situation.settings.node_timeout)


def problems(situation: Situation) -> Iterator[str]:
    """kubeadm passes these."""
    mode = next((kubeadm_config.users(host, _PROXY).get("mode") for host in situation.control_planes), None)
    if mode and mode not in _MODES:
        yield f"slipway_kubeadm_config: kube-proxy has no mode {mode!r}. Choose from {listing(_MODES)}."
    yield from _corefile_problems(situation)


def _corefile_problems(situation: Situation) -> Iterator[str]:
    """CoreDNS would start, be Ready, and resolve no Service."""
    domain = field_at(layout.cluster_configuration(situation), "networking.dnsDomain") or "cluster.local"
    if (text := situation.settings.corefile) and not re.search(rf"(?m)^\s*kubernetes\b.*{re.escape(domain)}", text):
        yield f"slipway_corefile has no line `kubernetes {domain}`, so no Service would be found."
    if text and situation.live and "coredns" not in situation.live.system_addons:
        yield "slipway_corefile is set, but kube-system has no Deployment and ConfigMap named coredns."


def due(situation: Situation, live: Cluster, settings: KubeadmSettings) -> Iterator[Due]:
    for name, present in live.system_addons.items():
        text, image, words = (_proxy if name == "kube-proxy" else _dns)(situation, live, settings)
        if image := image if image != present["image"] else None:
            words.append(f"its image from {present['image']} to {image}")
        if words or present["unfinished"]:
            said = f"set {listing(words, 30)}" if words else "finish what an earlier run began"
            yield Due(step(name, text, image, situation), f"{name}: {said}.")


def _proxy(situation: Situation, live: Cluster, settings: KubeadmSettings) -> tuple[str | None, str | None, list[str]]:
    stored = live.proxy_configuration
    asked = kubeadm_config.users(situation.control_planes[0], _PROXY)
    # A run that stopped after kube-proxy has not recorded its settings with the others.
    earlier = kubeadm_config.merge(live.asked_before.get(_PROXY, {}), live.system_addons["kube-proxy"]["asked"])
    new: Json = kubeadm_config.merge(kubeadm_config.without(stored, earlier), asked)
    old_values, new_values = (dict(setting_changes.flattened(each)) for each in (stored, new))
    # kubeadm stores a duration in its own spelling. And here an unset value is not 0 or false, but a default.
    for name in old_values.keys() & new_values.keys():
        if not kubeadm_config.differences(new_values[name], old_values[name], name):
            new_values[name] = old_values[name]
    words = list(setting_changes.in_words(setting_changes.between(old_values, new_values, "")))
    before, after = (
        each.get("imageRepository") or "registry.k8s.io" for each in (live.configuration, settings.cluster)
    )
    image = live.system_addons["kube-proxy"]["image"]
    moved = after + image.removeprefix(before) if image.startswith(f"{before}/kube-proxy:") else None
    return json.dumps(new, indent=2, default=str) + "\n" if words else None, moved, words


def _dns(situation: Situation, live: Cluster, _settings: KubeadmSettings) -> tuple[str | None, str | None, list[str]]:
    present = live.system_addons["coredns"]
    wanted = situation.settings.corefile or present["original"]
    image = next(filter(None, (host.drift_check.settings.get("dns_image") for host in situation.control_planes)), None)
    if not wanted or wanted.strip() == present["text"].strip():
        return None, image, []
    changes = setting_changes.between(_directives(present["text"]), _directives(wanted), "")
    return wanted, image, list(setting_changes.in_words(changes)) or ["its Corefile's layout"]


def _directives(corefile: str) -> dict[str, str]:
    """By the first word of each line, the rest."""
    found: dict[str, str] = {}
    for name, *words in filter(None, (re.sub(r"#.*|[{}]", "", line).split() for line in corefile.splitlines())):
        name = name if re.fullmatch(r"[\w.:-]{,30}", name) else "a line"
        found[name] = " ".join([found.get(name, ""), *words]).strip()
    return found
