"""Private to slipway.kube. Which files of a folder are one cluster's backups. Clusters may share a name, but no CA."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from .._base.errors import SlipwayError

# Reads the CA from inside an archive whose name has none. None if it cannot be opened.
ReadCA = Callable[[str], "str | None"]
# What stays free on a control-plane disk. etcd shares it, and takes 64 MB at a time for its log.
RESERVE = 256 * 2**20
# These stand for the version in the name of a snapshot, and take no version's place.
ROTATION, TRIAL, RESUMING = _OCCASIONS = "rotation", "trial", "resuming"
_KEPT_VERSIONS = 3
_TIME = r"\d{8}T\d{6}Z"


class BackupFile(NamedTuple):
    time: str
    name: str
    ca: str | None


class Choice(NamedTuple):
    name: str
    # Newer archives that could not be opened.
    passed_over: list[str]


def backup_name(cluster: str, ca: str, now: datetime, encrypted: bool) -> str:
    return f"{cluster}-{now:%Y%m%dT%H%M%SZ}-ca-{ca}.tar.gz" + ".age" * encrypted


def snapshot_name(version: str, now: datetime) -> str:
    return f"etcd-{now:%Y%m%dT%H%M%SZ}-before-{version}.tar.gz"


def named_for(cluster: str, names: Iterable[str]) -> list[BackupFile]:
    """Newest first."""
    pattern = re.compile(rf"{re.escape(cluster)}-({_TIME})(?:-ca-(\w+))?\.tar\.gz(\.age)?")
    found = (BackupFile(match[1], match[0], match[2]) for match in map(pattern.fullmatch, names) if match)
    return sorted(found, key=lambda file: (file.time, file.name), reverse=True)


def surplus(files: Sequence[BackupFile], ca: str, newest: str, keep: int, read_ca: ReadCA) -> list[str]:
    """Those beyond `keep` that are proved to be this CA's. The one just made stays, whatever the clock says."""
    possible = [file for file in files if file.name != newest and file.ca in (ca, None)]
    if len(possible) < keep:
        return []
    return [file.name for file in possible if (file.ca or read_ca(file.name)) == ca][keep - 1 :]


def choose(files: Sequence[BackupFile], ca: str | None, read_ca: ReadCA, folder: str) -> Choice:
    """The newest backup of the CA that the hosts trust. If they trust none, there must be no doubt."""
    newest: dict[str | None, str] = {}
    unopened = []
    for file in files:
        found = file.ca or read_ca(file.name)
        newest.setdefault(found, file.name)
        if found is None:
            unopened.append(file.name)
        elif found == ca:
            # The passphrase must open this one, so it is this cluster's, and what it does not open is not.
            if not unopened or file.name.endswith(".age"):
                return Choice(file.name, unopened)
            break
    if len(newest) == 1 and (ca is None or unopened):
        # If it cannot be opened, the attempt says why.
        return Choice(files[0].name, [])
    choices = "; ".join(
        f"{name} ({f'CA {each}' if each else 'damaged, or slipway_backup_passphrase does not open it'})"
        for each, name in newest.items()
    )
    if ca and not unopened:
        raise SlipwayError(f"{folder} has only another cluster's backups: {choices}. The hosts trust the CA {ca}.")
    doubt = "a newer one cannot be opened" if ca in newest and ca else "the hosts do not show which is theirs"
    raise SlipwayError(
        f"{folder} may have the backups of several clusters of this name, and {doubt}. Choose one with "
        f"-e slipway_backup=NAME. The newest of each: {choices}."
    )


def surplus_snapshots(names: Iterable[str]) -> list[str]:
    """Of an upgrade's tries at one version, only the first is sure to predate every change."""
    tries = defaultdict(list)
    for name in sorted(names):
        if match := re.fullmatch(rf"etcd-{_TIME}-before-(.+)\.tar\.gz", name):
            tries[match[1]].append(name)
    versions = [each for name, each in tries.items() if name not in _OCCASIONS]
    others = (tries[name][-1:] for name in _OCCASIONS)
    latest = [*sorted(versions, key=lambda each: each[-1])[-_KEPT_VERSIONS:], *filter(None, others)]
    kept = {name for each in latest for name in (each[0], each[-1])}
    return [name for each in tries.values() for name in each if name not in kept]
