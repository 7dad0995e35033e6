"""Private to slipway.kube. The ending that every module shares."""

from __future__ import annotations

import signal
from collections.abc import Callable
from typing import Any

from .._base.errors import SlipwayError


def conclude(module: Any, work: Callable[[], dict[str, Any]]) -> None:
    # If the connection is lost, a change still ends, or is rolled back.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        result = work()
    except SlipwayError as error:
        module.fail_json(**error.as_result())
    except OSError as error:
        module.fail_json(msg=f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
    module.exit_json(**result)
