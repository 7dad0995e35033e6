"""Private to slipway.kube. User-data as an Ignition config. Pure."""

from __future__ import annotations

import json
import re
from typing import Any
from urllib.parse import quote

from ..unit_rules import FOLDER
from .actions import File, Plan
from .encoding import encode, has_placeholder
from .first_boot_units import first_boot_units

VERSION = "3.3.0"
_UNIT_PATH = re.compile(
    rf"{FOLDER}/(?P<unit>[^/]+\.(service|socket|timer|path|mount|automount|swap|target|slice))"
    r"(\.d/(?P<drop_in>[^/]+\.conf))?"
)
_UNIT_LINE = re.compile(r"\[\w+\]|\w+=[ -~]*|#[ -~]*|", re.ASCII)
_LONGEST_UNIT_LINE = 2000


def render(plan: Plan) -> str:
    # An enabled unit starts with the boot. One that must not is enabled later, by a first-boot unit.
    units: dict[str, dict[str, Any]] = {
        unit.name: {"enabled": bool(unit.goal.enabled and unit.goal.running)}
        for unit in plan.units
        if unit.goal.enabled is not None
    }
    helpers = first_boot_units(plan)
    units.update({name: {"enabled": True} for name in helpers})
    files = []
    for file in [*plan.files, *(File(f"{FOLDER}/{name}", text.encode(), 0o644) for name, text in helpers.items())]:
        match = _UNIT_PATH.fullmatch(file.path)
        if not match or not _fits_unit_section(file):
            files.append(_file(file))
        elif match["drop_in"]:
            drop_in = {"name": match["drop_in"], "contents": file.data.decode()}
            units.setdefault(match["unit"], {}).setdefault("dropins", []).append(drop_in)
        else:
            units.setdefault(match["unit"], {})["contents"] = file.data.decode()
    links = [{"path": path, "overwrite": True, "target": target} for path, target in plan.links.items()]
    config = {
        "ignition": {"version": VERSION},
        "storage": {"files": files, "links": links},
        "systemd": {"units": [{"name": name, **units[name]} for name in sorted(units)]},
    }
    return json.dumps(config, separators=(",", ":")) + "\n"


def _fits_unit_section(file: File) -> bool:
    """Ignition parses a unit more strictly than systemd, skips an empty one and fixes the mode. Others go as files."""
    text = file.data.decode(errors="replace")
    lines = text.replace("\\\n", " ").split("\n")
    regular = all(len(line) < _LONGEST_UNIT_LINE and _UNIT_LINE.fullmatch(line) for line in lines)
    return regular and text.startswith("[") and file.mode == 0o644 and not has_placeholder(text)


def _file(file: File) -> dict[str, Any]:
    encoding, content = encode(file, lambda text: quote(text, safe="/:=,@"))
    contents = {"source": f"data:,{content}" if encoding == "text" else f"data:;base64,{content}"}
    if encoding == "gz+b64":
        contents["compression"] = "gzip"
    return {"path": file.path, "mode": file.mode & 0o777, "overwrite": True, "contents": contents}
