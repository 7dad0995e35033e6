"""Private to slipway.kube. Whether the kernel has the sysctls that a node needs."""

from __future__ import annotations

import re

from ..._system.files import read_text

# `sysctl --system` reads it after all of sysctl.d.
_LAST_WORD = "/etc/sysctl.conf"
# A user may have replaced our file with one that has more.
_NEEDED = re.compile(r"net\.(ipv4\.ip_forward|ipv6\.conf\.all\.forwarding|bridge\.bridge-nf-call-ip6?tables)")


def _settings(text: str) -> dict[str, str]:
    found = re.findall(r"(?m)^\s*([\w./-]+)\s*=\s*(\d+)\s*$", text)
    return {name: value for key, value in found if _NEEDED.fullmatch(name := key.replace("/", "."))}


def unmet(wanted: str) -> list[str]:
    live = {name: read_text(f"/proc/sys/{name.replace('.', '/')}") for name in _settings(wanted)}
    return [
        f"The sysctl {name} is {(live[name] or 'missing').strip()}, and a node needs {value}."
        for name, value in _settings(wanted).items()
        if (live[name] or "").strip() != value
    ]


def conflicts(wanted: str) -> list[str]:
    theirs = _settings(read_text(_LAST_WORD) or "")
    return [
        f"{_LAST_WORD} sets {name} to {theirs[name]}, so `sysctl --system` would cut off the pods. Take that line out."
        for name, value in _settings(wanted).items()
        if theirs.get(name, value) != value
    ]
