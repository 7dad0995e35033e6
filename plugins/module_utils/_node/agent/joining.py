"""Private to slipway.kube. Makes a new machine a node, with the same steps that `bootstrap` takes over SSH."""

from __future__ import annotations

import json
import sys

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._model.facts import HostFacts
from ..._model.host import Host
from ..._model.settings import Settings
from ..._nodespec import addresses, kubeadm_config
from ..._system.commands import architecture
from ..install import host as install
from ..kubeadm import first_settings, kubeadm
from ..observe import interfaces


def join(order: Json) -> None:
    if architecture() not in order["downloads"]:
        raise SlipwayError(f"it is {architecture()}. Only amd64 and arm64 are supported.")
    host = Host("", Settings(**order["settings"]), worker=True, facts=interfaces.add_to(HostFacts()))
    given, version = order["installation"], order["installation"]["work"]["version"]
    config = kubeadm_config.for_join(
        host, version, addresses.pick_addresses(host, order["service_subnets"]), own=order["kubelet"]
    )
    given["work"].update(downloads=order["downloads"][architecture()], validate=config)
    install.install(**given)
    files = kubeadm.join_files(first_settings.for_join(config), order["endpoint"], order["secrets"])
    kubeadm.start("join", version, host.settings.ignore_preflight_errors, {}, files)
    kubeadm.finish()


def main(_arguments: list[str]) -> None:
    try:
        join(json.load(sys.stdin))
    except (SlipwayError, OSError) as error:
        raise SystemExit(str(error)) from None
