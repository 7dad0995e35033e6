"""Private to slipway.kube. A report's files."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
from collections.abc import Collection
from pathlib import Path

from ..module_utils._base.json_data import Json
from ..module_utils._report import metrics
from ..module_utils._report.history import with_history
from ..module_utils._system.files import make_folders, write_atomically
from ._page import page


def write(folder: str, report: Json, partial: Collection[str] = ()) -> None:
    """A --check run has files of its own, and no metrics: a collector would take those for a real run's."""
    make_folders(folder)
    stem = os.path.join(folder, report["job"])
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        # Runs for different clusters may end at once. NFS cannot lock a folder, which must not cost the report.
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        last = Path(f"{stem}.json")
        whole = with_history(report, last.read_text("utf-8", "replace") if last.exists() else "", partial)
        texts = {
            "json": json.dumps(whole, indent=2) + "\n",
            "prom": metrics.render(whole),
            "html": page.render(whole),
        }
        if report["check_mode"]:
            texts = {f"check.{ending}": texts[ending] for ending in ("json", "html")}
        for ending, text in texts.items():
            write_atomically(f"{stem}.{ending}", text.encode(errors="replace"), 0o644)
