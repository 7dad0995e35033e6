"""Private to slipway.kube. An upgrade in outline, as plan_info returns it. The job's steps are made from it."""

from __future__ import annotations

from typing import TypedDict

from .findings import Line


class _AnyStage(TypedDict):
    action: str
    version: str
    nodes: list[str]


class Stage(_AnyStage, total=False):
    """The action is `control_plane`, `addons`, `migrate`, `kubelet`, or `replace`, which has an owner and a pool."""

    owner: str
    pool: str


class SkippedNode(TypedDict):
    node: str
    reason: str
    message: str


class Outline(TypedDict):
    blockers: list[Line]
    warnings: list[Line]
    steps: list[Stage]
    skipped: list[SkippedNode]
    route: list[str]
    hash: str
