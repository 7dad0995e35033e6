"""Private to slipway.kube. Resolves versions on the mirror, and looks there for every file that this host will need."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from ..._base.errors import SlipwayError
from ..._base.versions import parse_version
from ..._model.facts import HostFacts, MirrorAnswer, NodeRecord
from ..._model.sources import MirrorQuery, Sources
from ..._nodespec import artifacts
from . import fetch, package_releases, store


def look_up(wanted: MirrorQuery, facts: HostFacts) -> MirrorAnswer | None:
    record, sources = facts.record or NodeRecord(), Sources(**wanted["sources"])
    if not wanted["version"] or (not wanted["upgrade"] and facts.joined and not facts.unfinished):
        return None
    own = facts.installation["binaries"] if facts.installation else {}
    found = own.get("kubelet")
    kubelet = record.get("versions", {}).get("kubelet") or (found["version"] if found else None)
    packaged = bool(found and found["package"])
    if packaged and wanted["push"]:
        return {"versions": [], "problems": ["has Kubernetes from packages, which slipway_push cannot send."]}

    def newest(series: str) -> str:
        if packaged and not package_releases.offered(series):
            raise SlipwayError("no repository of this host has its kubelet.")
        return package_releases.offered(series)[-1] if packaged else fetch.newest_patch(sources.release_url, series)

    try:
        versions = on_the_way(kubelet if wanted["upgrade"] else None, wanted["version"], wanted["versions"], newest)
        if packaged:
            absent = (each for each in versions if each not in package_releases.offered(parse_version(each).series))
            return {
                "versions": versions,
                "problems": [f"no repository has the package kubelet {each}." for each in absent],
            }
    except SlipwayError as error:
        return {"versions": [], "problems": [str(error)]}
    source = record.get("runtime_source") or sources.runtime_source
    needed = [{"kubeadm": version} for version in versions[:-1]]
    last = artifacts.wanted_versions(sources, versions[-1], wanted["control_plane"], source)
    needed.append(dict.fromkeys(own, versions[-1]) or last)
    downloads = [download for each in needed for download in artifacts.downloads(sources, each, facts.arch)]
    with ThreadPoolExecutor(8) as pool:
        return {"versions": versions, "problems": list(filter(None, pool.map(_problem, store.lacking(downloads))))}


def on_the_way(start: str | None, goal: str, patches: Mapping[str, str], newest: Callable[[str], str]) -> list[str]:
    last = int(goal.split(".")[1])
    first = min(int(start.split(".")[1]) + 1, last) if start else last
    known, versions = {**patches, **({f"1.{last}": goal} if goal.count(".") == 2 else {})}, []
    for series in (f"1.{minor}" for minor in range(first, last + 1)):
        try:
            versions.append(known.get(series) or newest(series))
        except SlipwayError as error:
            raise SlipwayError(f"the newest patch of {series} is unknown: {error}") from None
    return versions


def _problem(download: Mapping[str, str]) -> str | None:
    try:
        fetch.published_checksum(download)
    except SlipwayError as error:
        return f"{download['name']} {download['version']}: {error}"
    return None
