"""Private to slipway.kube. What a host asks its mirror while it is observed."""

from __future__ import annotations

from dataclasses import fields

from .._base.json_data import Json
from .._model.job import Job
from .._model.settings import Settings
from .._model.sources import MirrorQuery, Sources
from . import artifacts


def mirror_query(job: Job, settings: Settings, control_plane: bool) -> MirrorQuery | None:
    version = "" if job.downloads == "rollback" else settings.version
    if not job.downloads or version is None:
        return None
    sources = artifacts.in_folder(settings, settings.mirror_dir) if settings.push and settings.mirror_dir else settings
    return {
        "version": version,
        "versions": settings.versions,
        "registry_mirrors": settings.registry_mirrors,
        "push": settings.push,
        "control_plane": control_plane,
        "upgrade": job.downloads != "install",
        "sources": sources_of(sources),
    }


def sources_of(settings: Sources) -> Json:
    return {each.name: getattr(settings, each.name) for each in fields(Sources)}
