"""Private to slipway.kube. Keeps a node's own settings when its kubelet's config.yaml is written anew.

A setting is the node's own if the cluster does not set it, and did not when the file was last written. A host's
Python reads no YAML, so values stay text, and only the keys that lead to them are read.
"""

from __future__ import annotations

import contextlib
import re
import textwrap
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ..._base.durations import parse_duration
from ..._base.errors import SlipwayError
from ..._nodespec.kubeadm_config import RESOLVED_CONF
from ..._system.files import read_record, write_record

# The settings that came from the cluster. Once it drops one, that must not pass for the node's own.
GIVEN = "/var/lib/kubelet/slipway-given.json"
# What kubeadm writes for a setting that nobody made.
_UNSET = ("0s", '""', "{}", "null", "")
_KEY = re.compile(r"""(?m)^("[^"\n]+"|[^\s#{"-][^\s:]*):(?=\s|$)""")
Settings = Mapping[tuple[str, ...], str]


class Merged(NamedTuple):
    text: str
    # By their dotted names.
    kept: list[str]
    given: list[str]


def settings_in(text: str) -> Settings:
    found: dict[tuple[str, ...], str] = {}
    parts = _KEY.split(re.sub(r"(?m)^\s*#.*\n?|^---\n", "", text))
    for key, value in zip(parts[1::2], parts[2::2]):
        inline, _newline, below = value.partition("\n")
        nested = textwrap.dedent(below)
        if not inline.partition("#")[0].strip() and _KEY.match(nested.lstrip("\n")):
            found.update({(key.strip('"'), *path): leaf for path, leaf in settings_in(nested).items()})
        else:
            found[(key.strip('"'),)] = value.rstrip()
    return found


def _render(settings: Settings) -> str:
    text = ""
    for key in sorted({path[0] for path in settings}):
        below = {path[1:]: value for path, value in settings.items() if path[0] == key}
        text += f"{key}:{below[()]}\n" if () in below else f"{key}:\n{textwrap.indent(_render(below), '  ')}"
    return text


def _is_set(path: tuple[str, ...], value: str) -> bool:
    return value.strip() not in _UNSET and not (path[0] == "logging" and value.strip() in ("0", '"0"'))


def _overlap(one: str, other: str) -> bool:
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def overruled_by(present: str, new: str) -> dict[str, str]:
    """The settings of `new` that a node which is being adopted has otherwise, or lacks."""

    def meaning(value: str) -> object:
        with contextlib.suppress(SlipwayError):
            return parse_duration(value.strip(" \"'"), "")
        return [word.strip("\"'") for word in value.split()]

    ours = settings_in(present)
    theirs = ((path, value) for path, value in settings_in(new).items() if _is_set(path, value))
    return {".".join(path): value for path, value in theirs if meaning(value) != meaning(ours.get(path, ""))}


def merge(new: str, present: str, given_before: Collection[str], overruled: Mapping[str, str] | None = None) -> Merged:
    """`new` is what kubeadm would write. The text is the `present` one if that says the same.

    The node keeps its own in place of each `overruled` setting, until the cluster gives that another value.
    """
    written, ours = settings_in(new), settings_in(present)
    theirs = {path: value for path, value in written.items() if (overruled or {}).get(".".join(path)) != value}
    pinned = [".".join(path) for path in written if path not in theirs]
    given_before = [name for name in given_before if not any(_overlap(name, each) for each in pinned)]
    given = sorted(".".join(path) for path, value in theirs.items() if _is_set(path, value))
    own = {
        path: value
        for path, value in ours.items()
        if _is_set(path, value)
        and (value.strip() != RESOLVED_CONF or "resolvConf" in pinned)
        and not any(_overlap(".".join(path), name) for name in (*given, *given_before))
    }
    kept = sorted(map(".".join, own))
    merged = {path: value for path, value in theirs.items() if not any(_overlap(".".join(path), name) for name in kept)}
    merged.update(own)
    return Merged(present if merged == ours else _render(merged) if own or pinned else new, kept, given)


def given_before() -> list[str]:
    return list(read_record(GIVEN).get("names", []))


def note_given(names: list[str]) -> None:
    if names != given_before():
        write_record(GIVEN, {"names": names})
