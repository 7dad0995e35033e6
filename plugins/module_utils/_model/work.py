"""Private to slipway.kube. What a plan gives a host to do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypedDict

from .._base.json_data import Json
from .facts import Identity


class Recipe(TypedDict):
    """How one host makes its data of the snapshot."""

    data: str
    version: str
    # For kubeadm, if it is to write the static pods anew.
    images: Sequence[Json] | None
    # The backup was taken on this very node, which gets its static pods back.
    reverted: bool
    # The host has the CAs or the key of a later rotation, which its nodes and pods need.
    keeps_keys: bool
    options: Sequence[str]


class Checks(TypedDict):
    """What an apply must prove before it keeps its change."""

    settle: int
    check_node: bool
    timeout: int


class KernelNeeds(TypedDict):
    """The inventory's modules, and the file of each of its sysctls."""

    modules: list[str]
    sysctls: dict[str, str]


class Work(TypedDict, total=False):
    """What all hosts do at once, before the steps."""

    mode: Literal["none", "lock", "install", "stage", "check_drift", "check_os", "balance", "reset", "adopt"]
    lock: Json
    # What makes the host run its versions, once they are downloaded.
    version: str
    programs: list[str]
    cni_plugins: str | None
    config: list[Json]
    checks: Checks
    # What it fetches. `images` has, by version, the documents that name them, and `pull` the versions to pull.
    downloads: list[dict[str, str]]
    images: dict[str, list[Json]]
    pull: list[str]
    other_images: list[str]
    control_plane: bool
    # kubeadm's documents, for the new kubeadm to check.
    validate: list[Json]
    # For a drift check: what the module node_settings compares, and whether it may download.
    settings: Json | None
    read_only: bool
    kernel: KernelNeeds
    update: Json
    # For the action `rehearse` of the module node_adoption.
    rehearsal: Json
    api_addresses: Sequence[str]
    proof: Identity
