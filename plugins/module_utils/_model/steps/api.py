"""Private to slipway.kube. The steps that the controller takes through the cluster's API, under its lock."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..._base.json_data import Json
from ..addon_objects import Applied
from ..settings import Consent, Share, Window
from .base import Effect, Step


class ApiStep(Step, runner="cluster"):
    """Its executor is in plugin_utils/_execute."""


@dataclass(frozen=True)
class NodesStep(ApiStep):
    names: list[str]

    @property
    def targets(self) -> list[str]:
        return self.names


@dataclass(frozen=True)
class CheckLock(ApiStep, effect=Effect.READS):
    """Ansible prints a step's title when it ends, so this also announces a slow one."""

    purpose: str


@dataclass(frozen=True)
class Checkpoint(NodesStep, effect=Effect.READS):
    """Where a batch begins, and so where a pause or a closed window stops a rollout."""

    batch: str
    windows: list[Window]


@dataclass(frozen=True)
class EndBatch(ApiStep, effect=Effect.READS):
    """A failure after this leaves no doubt about the batch's nodes."""


@dataclass(frozen=True)
class Drain(NodesStep, effect=Effect.DISTURBS):
    """A node that is `leaving` the cluster need not be alive. With `max_unavailable`, it waits for room in the pool."""

    timeout: int
    consent: Consent
    leaving: bool = False
    max_unavailable: Share | dict[str, Share] | None = None


class Uncordon(NodesStep, effect=Effect.RECORDS):
    pass


@dataclass(frozen=True)
class KeepOut(NodesStep, effect=Effect.RECORDS):
    """Records that their drain is done, and that they are in maintenance."""

    reason: str | None


class LetBack(NodesStep, effect=Effect.RECORDS):
    """Ends their maintenance, and uncordons them."""


@dataclass(frozen=True)
class RememberBoots(ApiStep, effect=Effect.RECORDS):
    """By Node, the boot that a reboot under way is to end."""

    boots: dict[str, str]


class DeleteNodes(NodesStep, effect=Effect.ERASES):
    pass


@dataclass(frozen=True)
class SkipRemediation(NodesStep, effect=Effect.RECORDS):
    """Keeps Cluster API's health checks off their Machines, or lets them on again."""

    wanted: bool


@dataclass(frozen=True)
class Label(ApiStep, effect=Effect.RECORDS):
    """By Node: its `labels`, its `annotations`, and whether it is `tainted` as a control-plane node.

    `taints` are to be set and `untainted` to go, and `kept` is the record of the inventory's labels and taints.
    """

    changes: dict[str, Json]


@dataclass(frozen=True)
class AwaitNodes(NodesStep, effect=Effect.READS):
    """A dead kubelet's Node stays Ready for a while, so it can also ask for a `version` or a new `heartbeat`."""

    timeout: int
    version: str | None = None
    heartbeat: bool = False


@dataclass(frozen=True)
class AwaitProxies(NodesStep, effect=Effect.READS):
    timeout: int


@dataclass(frozen=True)
class AwaitDns(ApiStep, effect=Effect.READS):
    timeout: int


@dataclass(frozen=True)
class AwaitWorkloads(ApiStep, effect=Effect.READS):
    timeout: int


@dataclass(frozen=True)
class AwaitAddons(ApiStep, effect=Effect.READS):
    """Without a `version`, they need only have rolled out."""

    version: str | None
    timeout: int


@dataclass(frozen=True)
class AwaitGates(ApiStep, effect=Effect.READS):
    gates: list[dict[str, str]]
    timeout: int


@dataclass(frozen=True)
class AwaitSilence(ApiStep, effect=Effect.READS):
    """For a host that SSH has lost. If its kubelet still reports, the host is not dead, and the step has failed."""

    name: str
    timeout: int
    warning: str
    cause: str = ""


class IssueToken(ApiStep, effect=Effect.RECORDS, runner="token"):
    """A join token, which the run keeps for the steps that need one."""


class RevokeTokens(ApiStep, effect=Effect.RECORDS):
    pass


@dataclass(frozen=True)
class ExportKubeconfig(ApiStep, effect=Effect.RECORDS):
    path: str
    endpoint: str | None


@dataclass(frozen=True)
class ConvergeAddons(ApiStep, effect=Effect.RECORDS):
    """`kept` is what the cluster is to remember afterwards."""

    documents: list[Json]
    kept: list[Applied]
    pruned: list[Applied]
    timeout: int


@dataclass(frozen=True)
class ApplyNetwork(ApiStep, effect=Effect.RECORDS):
    """`digest` is recorded, and tells a later run whether the pod network has changed."""

    documents: list[Json]
    digest: str | None
    timeout: int


@dataclass(frozen=True)
class MoveProxy(ApiStep, effect=Effect.RECORDS):
    """Changes only kube-proxy's image."""

    version: str


@dataclass(frozen=True)
class RequestProxyCpu(ApiStep, effect=Effect.RECORDS):
    """Only for a kube-proxy that is as kubeadm wrote it. The pods of the `batches` must still find room afterwards."""

    title: str = "Give kube-proxy a CPU request"
    batches: Sequence[Sequence[str]] = ()


@dataclass(frozen=True)
class ChangeSystemAddon(ApiStep, effect=Effect.RECORDS):
    """Gives `kube-proxy` or `coredns` a new text or image, or else the old back.

    An `owned` text is wholly the inventory's. Of any other, `asked` has the settings that are.
    """

    name: str
    text: str | None
    image: str | None
    owned: bool
    asked: Json
    timeout: int


@dataclass(frozen=True)
class ApproveServing(ApiStep, effect=Effect.RECORDS):
    """Approves the kubelets' rightful requests for serving certificates, and waits for those of the `awaited`."""

    awaited: list[str]
    timeout: int


class OweCorefile(ApiStep, effect=Effect.RECORDS):
    """So that whichever run finishes the cluster's creation applies it."""


@dataclass(frozen=True)
class RememberSettings(ApiStep, effect=Effect.RECORDS):
    asked: dict[str, Json]


@dataclass(frozen=True)
class RememberRoute(ApiStep, effect=Effect.RECORDS):
    """The versions of an upgrade that is under way. Empty once the drains are over."""

    route: list[str]


@dataclass(frozen=True)
class OweHook(ApiStep, effect=Effect.RECORDS):
    hook: str
    batch: list[str]
    owed: bool


@dataclass(frozen=True)
class Warn(ApiStep, effect=Effect.RECORDS):
    """Leaves an Event."""

    subject: dict[str, str]
    reason: str
    message: str
