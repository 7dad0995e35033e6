"""Private to slipway.kube. Why a job may not run. Each code is stable, and docs/refusals.md explains it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Literal

from .._base.errors import SlipwayError
from .findings import Finding, Line, fold

# A finding's reason is a code too.
Code = Literal[
    "ApiUnreadable",
    "AutoNodeImpossible",
    "BatchUnfinished",
    "ClusterChanged",
    "ControlPlaneUnhealthy",
    "EmptyDirData",
    "EmulatedVersion",
    "EncryptionKeys",
    "EndpointInUse",
    "EtcdNotMovable",
    "FixedAtCreation",
    "ForeignCluster",
    "GateShut",
    "HostUnreachable",
    "InternalFault",
    "InvalidAddons",
    "InvalidConfiguration",
    "InvalidInput",
    "InvalidSelection",
    "InvalidVariable",
    "LeftOut",
    "Locked",
    "MembershipMismatch",
    "MissingDependency",
    "MissingVariable",
    "NetworkConflict",
    "NextBootUnsafe",
    "NoCluster",
    "NoWayBack",
    "NodesStranded",
    "NotAdoptable",
    "NotAdopted",
    "NotConfirmed",
    "NotDrainable",
    "NotRenewable",
    "NotRestorable",
    "NotRotatable",
    "NotUpgradable",
    "OsUpdateImpossible",
    "OwnedNode",
    "OwnerCannotReplace",
    "PlanNotApproved",
    "PoolMismatch",
    "PoolUnsettled",
    "Preflight",
    "QuorumAtRisk",
    "RotationUnfinished",
    "TrialImpossible",
    "TrialRunning",
    "UpgradeUnfinished",
    "VersionMismatch",
    "VersionSkew",
    "WorkStillRunning",
    "WrongBackup",
    "WrongHost",
]


class Refusal(str):
    """A message that knows its code. It stays a text, since `status` shows the same checks as warnings."""

    code: str


def refusal(code: Code, message: str) -> Refusal:
    return _made(code, message)


def coded(code: Code, messages: Iterable[str]) -> list[Refusal]:
    """Those that have a code of their own keep it."""
    return [each if isinstance(each, Refusal) else _made(code, each) for each in messages]


def of_error(code: Code, error: Exception) -> Refusal:
    """An error that was raised with a Refusal keeps that code."""
    own = next(iter(error.args), None)
    return own if isinstance(own, Refusal) else _made(code, str(error))


def refused(code: Code, message: str) -> SlipwayError:
    """For the playbooks that make no plan, and so have no list of refusals."""
    error = SlipwayError(f"{code}: {message}")
    error.code = code
    return error


@contextlib.contextmanager
def refusing(code: Code) -> Iterator[None]:
    """Every error within is such a refusal. One that has a code keeps it."""
    try:
        yield
    except SlipwayError as error:
        raise (error if error.code else refused(code, str(error))) from None


def of_lines(lines: Iterable[Line]) -> list[Refusal]:
    return [_made(line["reason"], line["message"]) for line in lines]


def of_findings(blockers: Iterable[Finding]) -> list[Refusal]:
    return of_lines(fold(blockers))


def _made(code: str, message: str) -> Refusal:
    made = Refusal(message)
    made.code = code
    return made
