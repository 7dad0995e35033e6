"""Private to slipway.kube. A trial's two changes to a static pod: its image's tag, and one flag.

The rest stays as it is, hand edits included. A comment above the flag names the old tag, so the file alone says
how to go back, and kubeadm's commit erases the trial with the file.
"""

from __future__ import annotations

import re

from ..._base.errors import SlipwayError
from ..._base.versions import parse_version
from ..._model.trial import EMULATION_FLAG, TRIED
from . import manifests

_NOTE = "# slipway.kube, format 1: on trial, from v"
_LINES = re.compile(rf"(?m)^ *{_NOTE}(\S+)\n *- --{EMULATION_FLAG}=\S+\n")
_NAMES = "|".join(TRIED)
_TAG = re.compile(rf"""(?m)^( *(?:- )?image: ['"]?\S*(?:{_NAMES})[\w-]*:v)(\d+\.\d+\.\d+)(?=['"]? *$)""")
_COMMAND = re.compile(rf"""(?m)^( *)- ['"]?(?:\S*/)?(?:{_NAMES})['"]?\n(?= *(?:- ['"]?--|#))""")
_FEATURES = re.compile(rf"--(feature-gates|runtime-config|{EMULATION_FLAG})=([\w,=/.:-]*)")


def base_of(text: str) -> str | None:
    """The version from before its trial, if it is on one."""
    return found[1] if (found := _LINES.search(text)) else None


def version_of(text: str) -> str | None:
    return found[2] if (found := _TAG.search(text)) else None


def image_in(text: str) -> list[str]:
    """The component's own, or none."""
    return [(name.partition("image: ")[2] + tag).lstrip("'\"") for name, tag in _TAG.findall(text)]


def plain(text: str) -> str:
    """As it was before the trial."""
    return _TAG.sub(rf"\g<1>{base}", _LINES.sub("", text)) if (base := base_of(text)) else text


def tried(text: str, version: str) -> str:
    base = parse_version(version_of(text := plain(text)))
    lines = rf"\g<0>\1{_NOTE}{base}\n\1- --{EMULATION_FLAG}={base.series}\n"
    return _TAG.sub(rf"\g<1>{version}", _COMMAND.sub(lines, text))


def like(new: str, old: str) -> str:
    """`new` has the tag from before the trial. Without the flag, a change of settings would commit it."""
    if not base_of(old):
        return new
    if not _is_changeable(new) or _features(new) != _features(plain(old)):
        raise SlipwayError(
            "During a trial, the control plane's command, feature gates and served APIs cannot change. Commit the "
            "trial with slipway.kube.upgrade, or take it back with slipway.kube.rollback."
        )
    return tried(new, version_of(old) or "")


def _features(text: str) -> set[tuple[str, str]]:
    return {(flag, each) for flag, value in _FEATURES.findall(text) for each in value.split(",") if each}


def _is_changeable(text: str) -> bool:
    return len(_TAG.findall(text)) == len(_COMMAND.findall(text)) == 1


def unchangeable() -> list[str]:
    return [manifests.path_of(name) for name in TRIED if not _is_changeable(manifests.text_of(name) or "")]


def kubeadms_version() -> str:
    """That of the kubeadm which has written the static pods."""
    tag = manifests.image_of("kube-apiserver")[1]
    return base_of(manifests.text_of("kube-apiserver") or "") or tag.removeprefix("v")
