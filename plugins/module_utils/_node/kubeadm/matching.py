"""Private to slipway.kube. Only the kubeadm that wrote a static pod writes it the same way again."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator

from ..._base.errors import SlipwayError
from ..._model.sources import Sources
from ..._nodespec import artifacts
from ..._system.commands import architecture
from ..install import store
from ..observe import installation
from . import kubeadm


@contextlib.contextmanager
def kubeadm_for(version: str, sources: Sources) -> Iterator[str | None]:
    """As `kubeadm.program` takes it. If the host has only another release, that one is fetched for the moment."""
    if os.path.exists(kubeadm.program(version)):
        yield version
    elif not re.fullmatch(r"\d+\.\d+\.\d+", version) or (own := installation.version_of("kubeadm")) == version:
        yield None
    else:
        [download] = artifacts.downloads(sources, {"kubeadm": version}, architecture())
        packaged = installation.package_of(installation.path_of("kubeadm") or "/nonexistent") == "kubeadm"
        # /tmp and /run may forbid programs.
        with tempfile.TemporaryDirectory(dir="/opt", prefix=".slipway-") as scratch:
            try:
                folder = store.unpack({**download, **({"package": "kubeadm"} if packaged else {})}, scratch)
            except SlipwayError as error:
                raise SlipwayError(
                    f"its kubeadm is {own or 'missing'}, and {version} cannot be fetched: {error}"
                ) from None
            yield f"{folder}/bin/kubeadm"
