"""Private to slipway.kube. What a host asks its mirror while it is observed."""

from __future__ import annotations

from .._base.json_data import Json
from . import artifacts


def mirror_query(job: str, settings: Json, control_plane: bool) -> Json | None:
    if job not in ("bootstrap", "upgrade", "plan") or not settings["version"]:
        return None
    sources = artifacts.in_folder(settings, settings["mirror_dir"]) if settings["push"] else settings
    return {
        **{key: settings[key] for key in ("version", "versions", "registry_mirrors", "push")},
        "control_plane": control_plane,
        "upgrade": job != "bootstrap",
        "sources": {key: value for key, value in sources.items() if key.endswith(("_url", "_version", "_source"))},
    }
