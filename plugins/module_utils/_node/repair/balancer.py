"""Private to slipway.kube. Points this node's load balancer at other API servers, and changes nothing else."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from ..._model.places import BALANCER
from ..._nodespec.node_config import balancer_config
from ..._osc.unit_rules import FOLDER
from ..._system.files import read_text, write_atomically
from .. import systemd
from ..osc.apply import opened
from . import api_proxy


def point_at(addresses: Sequence[str]) -> bool:
    """The file is as the node's whole configuration would write it, so the next apply finds no drift."""
    ports = re.findall(r"(?m)^  (?:bind|server) .*:(\d+)$", read_text(BALANCER) or "")
    if not ports and not os.path.exists(f"{FOLDER}/slipway-haproxy.service"):
        return api_proxy.point_at(addresses)
    text = balancer_config(addresses, *map(int, ports[:2]))
    with opened("/", "node") as store:
        if read_text(BALANCER) == text:
            return False
        # Or a repair, or the node agent, would put the old one back.
        if document := store.document():
            for file in (each for each in document["spec"]["files"] if each["path"] == BALANCER):
                file["content"] = {"inline": {"data": text}}
            store.keep_document(document)
        write_atomically(BALANCER, text.encode(), 0o644)
        systemd.systemctl("restart", "slipway-haproxy.service")
    return True
