"""Private to slipway.kube. What `rollback` works from: a trial on a host, and the record of the last upgrade."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypedDict

# The components that can emulate an older minor.
TRIED = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
EMULATION_FLAG = "emulated-version"


class Trial(TypedDict):
    """The host's static pods run the binaries of `version`, and behave as `base`, which they ran before."""

    base: str
    version: str
    # `partial` until all have been seen to work on the new binaries, and `ending` until they have on the old again.
    stage: Literal["partial", "running", "ending", "committing"]


@dataclass(frozen=True)
class LastUpgrade:
    """What the control plane and each Node's kubelet ran before the upgrade to `target`."""

    target: str
    control_plane: str
    kubelets: dict[str, str]
    # When its latest run began, in seconds since 1970.
    began: int
    # By version, where the backup from before it is, and how to restore that.
    backups: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Baseline:
    """Before a trial: the nodes and workloads that were `ailing`, and the share of requests that the API failed."""

    ailing: list[str] = field(default_factory=list)
    error_share: float = 0
