"""Private to slipway.kube. All that a host needs before it joins."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from ..._model.work import Work
from ..._osc.document import merge, validate_all
from ..osc.apply import apply
from . import downloads, images, network, packages


def install(work: Work, network_option: str, mirrors: Mapping[str, Sequence[str]]) -> bool:
    """The role `prepare` takes the same steps one by one, so that no host changes until all have their downloads."""
    network.use(network_option)
    version, lacking = work["version"], packages.lacking(work["programs"])
    with ThreadPoolExecutor(1) as pool:
        installing = pool.submit(packages.install, lacking) if lacking else None
        sandbox = downloads.provide(work["downloads"], work["images"], work["validate"])["sandbox_config"][version]
        if installing:
            installing.result()
    packages.provide(work["programs"], work["cni_plugins"])
    validate_all(documents := [*sandbox, *work["config"]], "slipway_os_configs")
    apply(merge(documents), name="node")
    if work["control_plane"]:
        images.pull(version, work["images"][version], True, mirrors)
    return True
