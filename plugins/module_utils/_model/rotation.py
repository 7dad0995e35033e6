"""Private to slipway.kube. A rotation of a cluster's keys, as each control-plane host records it."""

from __future__ import annotations

from enum import IntEnum
from typing import TypedDict

ROTATED = ("encryption_key", "service_account_key", "ca")
# In the certificates' folder, without their endings.
CAS = ("ca", "front-proxy-ca", "etcd/ca")
SHARED_KEYS = (*(f"{name}.crt" for name in CAS), "sa.pub")


class Stage(IntEnum):
    """Every control-plane host reaches one before any begins the next."""

    # It has the new keys, and nothing uses them.
    STAGED = 0
    # It accepts both the old and the new.
    TRUSTING = 1
    # It signs and encrypts with the new.
    SIGNING = 2
    # Its own certificates are from the new CAs.
    REISSUED = 3
    # It accepts only the new.
    DROPPED = 4


class Rotation(TypedDict, total=False):
    """Its `id` is when it began, and the generation of its CAs. kubeadm's own are generation 0."""

    id: int
    kinds: list[str]
    stage: int
    begun: int
