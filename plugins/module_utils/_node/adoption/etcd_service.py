"""Private to slipway.kube. Finds an etcd that systemd runs on this host, as Kubespray's."""

from __future__ import annotations

import glob
import os
import re

from ..._model.adoption import EtcdService
from ..._model.places import ADOPTION
from ..._system.files import read_record, remove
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


def erase_keys() -> list[str]:
    """Those of a service whose member has moved, and is now erased. Returns warnings of what stays."""
    if not (service := find()):
        return []
    if not service["begun"]:
        return [f"{UNIT} goes on running, with the cluster's data. It is yours to remove."]
    folder = os.path.dirname(service["ca_key"] or "")
    # Kubespray gives each host the keys of all. A folder of another name may hold the keys of something else.
    others = (path for end in ("-key.pem", ".key") for path in glob.glob(f"{glob.escape(folder)}/*{end}"))
    own = service["ca_key"], service["flags"].get("key-file"), service["flags"].get("peer-key-file")
    for path in filter(None, (*own, *(others if "etcd" in folder else ()))):
        remove(path)
    return ["Your backups of etcd in /var/backups stay."] * bool(glob.glob("/var/backups/etcd-*"))
