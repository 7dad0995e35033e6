"""Private to slipway.kube. Names a missing Python package before a run begins, not in the middle of it."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from ...module_utils._model.settings import Settings


def missing(settings: Settings) -> Iterator[str]:
    needed = ["urllib3", *["jmespath"] * bool(settings.gates)]
    if lacking := " ".join(package for package in needed if not find_spec(package)):
        python = shlex.quote(sys.executable)
        yield f"The controller lacks the Python package {lacking}. Run: {python} -m pip install {lacking}"
