"""Private to slipway.kube. Turns an OperatingSystemConfig into first-boot user-data. Pure."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._base.errors import SlipwayError, suggestion
from . import bash, cloud_init, ignition
from .actions import Plan, plan_of

FORMATS: dict[str, Callable[[Plan], str]] = {
    "bash": bash.render,
    "cloud-init": cloud_init.render,
    "ignition": ignition.render,
}


def render(merged: dict[str, Any], format: str, host_name: str | None = None, max_bytes: int | None = None) -> str:
    """`merged` comes from `document.merge`. The result is ASCII, so that no transport can change it."""
    if not isinstance(format, str) or format not in FORMATS:
        raise SlipwayError(f"format: must be one of {', '.join(FORMATS)}.{suggestion(str(format), FORMATS)}")
    if host_name is not None and not isinstance(host_name, str):
        raise SlipwayError("host_name: must be text.")
    if max_bytes is not None and (isinstance(max_bytes, bool) or not isinstance(max_bytes, int) or max_bytes < 1):
        raise SlipwayError("max_bytes: must be a whole number above 0. Leave it out for no limit.")
    plan = plan_of(merged["spec"], host_name)
    content = FORMATS[format](plan)
    if max_bytes is not None and len(content) > max_bytes:
        raise SlipwayError(
            f"The {format} user-data has {len(content)} bytes, and max_bytes is {max_bytes}.{_largest(plan)}"
        )
    return content


def is_sensitive(merged: dict[str, Any]) -> bool:
    return any(file["content"].get("sensitive") for file in merged["spec"]["files"])


def _largest(plan: Plan) -> str:
    files = sorted(plan.files, key=lambda file: -len(file.data))[:3]
    named = ", ".join(f"{file.path} ({len(file.data)} bytes)" for file in files)
    return f" Its largest files are {named}. Apply what can wait after the first boot." if files else ""
