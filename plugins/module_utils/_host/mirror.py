"""Private to slipway.kube. Resolves versions on the mirror, and looks there for every file that this host will need."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .._decide import artifacts
from .._decide.errors import SlipwayError
from .._decide.versions import parse_version
from . import fetch, store


def look_up(wanted: Mapping[str, Any], facts: Mapping[str, Any]) -> dict[str, Any] | None:
    """`versions` has a patch for each minor from this host's next one up to the target's."""
    record, sources = facts["record"] or {}, wanted["sources"]
    if not wanted["upgrade"] and facts["joined"] and not facts["unfinished"]:
        return None
    goal = int(wanted["version"].split(".")[1])
    first = parse_version(record["versions"]["kubelet"]).minor + 1 if wanted["upgrade"] and record else goal
    patches = dict(wanted["versions"])
    if wanted["version"].count(".") == 2:
        patches[f"1.{goal}"] = wanted["version"]
    versions = []
    for series in (f"1.{minor}" for minor in range(min(first, goal), goal + 1)):
        try:
            versions.append(patches.get(series) or fetch.newest_patch(sources["release_url"], series))
        except SlipwayError as error:
            return {"versions": [], "problems": [f"the newest patch of {series} is unknown: {error}"]}

    source = record.get("runtime_source") or sources["runtime_source"]
    needed = [{"kubeadm": version} for version in versions[:-1]]
    needed.append(artifacts.wanted_versions(sources, versions[-1], wanted["control_plane"], source))
    downloads = [download for each in needed for download in artifacts.downloads(sources, each, facts["arch"])]
    with ThreadPoolExecutor(8) as pool:
        return {"versions": versions, "problems": list(filter(None, pool.map(_problem, store.lacking(downloads))))}


def _problem(download: Mapping[str, str]) -> str | None:
    try:
        fetch.published_checksum(download)
    except SlipwayError as error:
        return f"{download['name']} {download['version']}: {error}"
    return None
