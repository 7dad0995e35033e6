"""Private to slipway.kube. What a control-plane host keeps of a rotation, and says of its keys."""

from __future__ import annotations

import hashlib
import os
from dataclasses import replace

from ..._model.facts import HostFacts
from ..._model.rotation import CAS, SHARED_KEYS, Rotation
from ..._system.files import read_record, read_text
from ..._system.tls import certificates_in, with_embedded
from .. import certificates
from ..control_plane import manifests
from . import trust

# With the old and the new keys. It is where a backup finds it.
PATH = "/etc/kubernetes/slipway-rotation.json"


def add_to(facts: HostFacts) -> HostFacts:
    facts = replace(facts, trusted_cas=trust.trusted(), kubelet_ca=trust.kubelet_ca())
    if not os.path.exists(f"{manifests.certificate_folder()}/sa.pub"):
        return facts
    texts = {name: read_text(f"{manifests.certificate_folder()}/{name}") or "" for name in SHARED_KEYS}
    record = read_record(PATH)
    # kubeadm leaves only one CA in a kubeconfig that it renews.
    admin = record and facts.admin and with_embedded(facts.admin, "certificate-authority", texts["ca.crt"])
    return replace(
        facts,
        admin=admin or facts.admin,
        rotation=Rotation(id=record["id"], kinds=record["kinds"], stage=record["stage"], begun=record["begun"])
        if record
        else None,
        shared_keys={name: hashlib.sha256(text.encode()).hexdigest() for name, text in texts.items() if text},
        intermediate_cas=[name for name in CAS if not all(map(_is_root, certificates_in(texts[f"{name}.crt"])))],
    )


def _is_root(pem: str) -> bool:
    try:
        return certificates.is_self_signed(certificates.parse(pem))
    except (ValueError, IndexError):
        return False
