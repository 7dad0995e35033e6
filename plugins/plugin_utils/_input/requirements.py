"""Private to slipway.kube. Names a missing Python package before a run begins, not in the middle of it."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from ...module_utils._model.settings import Settings


def missing(settings: Settings) -> Iterator[str]:
    needed = {"urllib3": "kubernetes"}
    needed.update({"kubernetes": "kubernetes"} if settings.kubeconfig else {})
    needed.update({"jmespath": "jmespath"} if settings.gates else {})
    if lacking := " ".join(sorted({package for module, package in needed.items() if not find_spec(module)})):
        python = shlex.quote(sys.executable)
        yield f"The controller lacks the Python package {lacking}. Run: {python} -m pip install {lacking}"
