"""Private to slipway.kube. How a host differs from its work, once it has compared the two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from .._base.setting_changes import Change


class OscChanges(TypedDict, total=False):
    changed: bool
    files: list[str]
    removed: list[str]
    restarted: list[str]
    stopped: list[str]
    enabled: list[str]
    disabled: list[str]
    since_boot: dict[str, list[str]]


class KubeadmChanges(TypedDict, total=False):
    """`edited` are the manifests with hand edits, and `kept` the kubelet's own settings."""

    changed: bool
    files: list[str]
    edited: list[str]
    kept: list[str]
    values: list[Change]
    # With the new settings, the kubelet asks for its first serving certificate.
    will_ask: bool
    # CoreDNS's, by the new settings, if that was asked for.
    dns_image: str


class OsUpdates(TypedDict):
    """`versions` are the spellings of the running system's. `runnable` is about the configuration's own command."""

    packages: list[str]
    held: list[str]
    versions: list[str]
    runnable: bool
    reboot: bool
    unfinished: bool
    boot_problems: list[str]


@dataclass(frozen=True)
class DriftCheck:
    osc: OscChanges = field(default_factory=OscChanges)
    settings: KubeadmChanges = field(default_factory=KubeadmChanges)
    # Whether a package or a CNI plugin is missing.
    packages: bool = False
    # By resource, the API server's keys as names and digests: now, with the new files, and with the new flags too.
    encryption: Sequence[dict[str, list[list[str]]] | None] = ()
    os: OsUpdates | None = None
    # For `adopt`, by component, the static pod that kubeadm would write from the new settings.
    rehearsed: dict[str, str] = field(default_factory=dict)
    # Why it could not compare.
    error: str = ""
