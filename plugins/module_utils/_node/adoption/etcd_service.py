"""Private to slipway.kube. Finds an etcd that systemd runs on this host, as Kubespray's."""

from __future__ import annotations

import os
import re

from ..._model.adoption import EtcdService
from ..._model.places import ADOPTION
from ..._system.files import read_record
from . import services

UNIT = "etcd.service"


def find() -> EtcdService | None:
    if earlier := read_record(ADOPTION).get("etcd_service"):
        return EtcdService(flags=earlier["flags"], ca_key=earlier["ca_key"], begun=True)
    words, environment = services.command_of(UNIT)
    if not words or os.path.basename(words[0]) != "etcd":
        return None
    flags = {
        name[5:].lower().replace("_", "-"): value for name, value in environment.items() if name.startswith("ETCD_")
    }
    given = re.findall(r"(?:^| )--([\w-]+)(?:[= ](?!--)(\S+))?", " ".join(words))
    flags.update({name: value or "true" for name, value in given})
    stem = os.path.splitext(flags.get("trusted-ca-file", "/nonexistent"))[0]
    return EtcdService(
        flags=flags, ca_key=next(filter(os.path.isfile, (f"{stem}-key.pem", f"{stem}.key")), None), begun=False
    )
