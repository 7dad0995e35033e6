"""Private to slipway.kube. An operating system's version, compared as Gardener does."""

from __future__ import annotations

import re


def numbers(text: str) -> tuple[int, ...]:
    """Of the first version in the text, without a suffix. 1592.1 and v1592.1.0-rc are the same."""
    found = re.search(r"\d{1,18}(\.\d{1,18})*", text)
    return tuple(map(int, re.sub(r"(\.0+)+$", "", found[0]).split("."))) if found else ()


def running(os_release: str) -> list[str]:
    """Gardener reads PRETTY_NAME. Some systems have the full version only there, and others only in VERSION_ID."""
    fields = dict(re.findall(r"(?m)^(PRETTY_NAME|VERSION_ID)=(.*)", os_release))
    found = (re.search(r"\d+(\.\d+)*", fields.get(name, "")) for name in ("PRETTY_NAME", "VERSION_ID"))
    return [version[0] for version in found if version]


def is_running(version: str, spellings: list[str]) -> bool:
    return numbers(version) in map(numbers, spellings)
