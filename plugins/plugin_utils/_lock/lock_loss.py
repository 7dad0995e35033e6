"""Private to slipway.kube. Once a run has lost a cluster's lock, no later task touches its hosts, even in a rescue."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from ansible import constants

from ...module_utils._system.files import read_text


def path(cluster: str) -> str:
    """Tasks run in processes of their own, so they share a file. Ansible removes its folder at the end."""
    return os.path.join(constants.DEFAULT_LOCAL_TMP, f"slipway-lock-lost-{cluster}")


def note(cluster: str, words: str) -> None:
    Path(path(cluster)).write_text(words, encoding="utf-8")


def failure(variables: Mapping[str, object] | None) -> dict[str, object]:
    """The result of a task that may not run, and else empty."""
    cluster = (variables or {}).get("__decide_cluster")
    words = read_text(path(str(cluster))) if cluster else None
    return {"failed": True, "changed": False, "msg": words} if words else {}
