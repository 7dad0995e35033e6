"""Private to slipway.kube. Whether this kernel has the inventory's modules and sysctls, before anything changes."""

from __future__ import annotations

import os

from ..._base.errors import SlipwayError
from ..._base.wording import listing
from ..._model.work import KernelNeeds
from ..._system.commands import run, which


def refuse_unknown(needs: KernelNeeds) -> None:
    unloaded = [name for name in needs["modules"] if not os.path.isdir(f"/sys/module/{name.replace('-', '_')}")]
    if unloaded and not which("modprobe"):
        raise SlipwayError(f"slipway_kernel_modules: loading {listing(unloaded)} needs modprobe. Install kmod.")
    if unknown := [name for name in unloaded if run(["modprobe", "--dry-run", name], check=False).returncode]:
        raise SlipwayError(f"slipway_kernel_modules: this kernel has no module {listing(unknown)}.")
    # A module brings sysctls of its own.
    if not unloaded and (unknown := [name for name, path in needs["sysctls"].items() if not os.path.exists(path)]):
        raise SlipwayError(
            f"slipway_sysctls: this kernel has no {listing(unknown)}. Correct the name, or add the module that brings "
            "it to slipway_kernel_modules."
        )
