"""Private to slipway.kube. User-data as an Ignition config. Pure."""

from __future__ import annotations

import json
from typing import Any
from urllib.parse import quote

from ..unit_rules import FOLDER
from .actions import File, Plan
from .encoding import encode
from .first_boot_units import first_boot_units

VERSION = "3.3.0"


def render(plan: Plan) -> str:
    # An enabled unit starts with the boot. One that must not is enabled later, by a first-boot unit.
    units: dict[str, dict[str, Any]] = {
        unit.name: {"enabled": bool(unit.goal.enabled and unit.goal.running)}
        for unit in plan.units
        if unit.goal.enabled is not None
    }
    helpers = first_boot_units(plan)
    units.update({name: {"enabled": True} for name in helpers})
    # Units go as files too, since Ignition gives those in its own section mode 0644.
    helper_files = (File(f"{FOLDER}/{name}", text.encode(), 0o644) for name, text in helpers.items())
    files = list(map(_file, [*plan.files, *helper_files]))
    links = [{"path": path, "overwrite": True, "target": target} for path, target in plan.links.items()]
    config = {
        "ignition": {"version": VERSION},
        "storage": {"files": files, "links": links},
        "systemd": {"units": [{"name": name, **units[name]} for name in sorted(units)]},
    }
    return json.dumps(config, separators=(",", ":")) + "\n"


def _file(file: File) -> dict[str, Any]:
    encoding, content = encode(file, lambda text: quote(text, safe="/:=,@"))
    contents = {"source": f"data:,{content}" if encoding == "text" else f"data:;base64,{content}"}
    if encoding == "gz+b64":
        contents["compression"] = "gzip"
    return {"path": file.path, "mode": file.mode & 0o777, "overwrite": True, "contents": contents}
