"""Private to slipway.kube. Brings kubeadm-flags.env to the inventory's flags, and keeps all others."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

from ..._base.errors import SlipwayError
from ..._system.files import read_record, write_record
from ..observe import installation

# The flags that came from the inventory. Once it drops one, that must not pass for the node's own.
GIVEN = "/var/lib/kubelet/slipway-given-flags.json"
_LINE = re.compile(r'(?m)^KUBELET_KUBEADM_ARGS="(.*)"$')
# Each has a `name` and a `value`.
Flags = Sequence[Mapping[str, str]]


def _words(text: str) -> list[str]:
    return [word for line in _LINE.findall(text)[:1] for word in re.split(r" +(?=--)", line.strip()) if word]


def _name(word: str) -> str:
    return word.removeprefix("--").partition("=")[0]


def values_in(text: str) -> dict[str, str]:
    return {_name(word): word.partition("=")[2] for word in _words(text)}


def merge(present: str, wanted: Flags, given_before: Collection[str]) -> str:
    """The text is the `present` one if that says the same."""
    words, own = _words(present), values_in(present)
    # An adopted node may have a flag in KUBELET_EXTRA_ARGS, which comes last and wins.
    elsewhere = {
        name: value
        for name in (flag["name"] for flag in wanted)
        if (value := installation.kubelet_flag(name)) not in (None, own.get(name))
    }
    asked = [
        f"--{flag['name']}={flag['value']}" for flag in wanted if flag["name"] not in elsewhere or flag["name"] in own
    ]
    for flag in wanted:
        if elsewhere.get(flag["name"], flag["value"]) != flag["value"] and flag["name"] not in own:
            raise SlipwayError(
                f"slipway_kubeadm_config: KUBELET_EXTRA_ARGS overrules --{flag['name']}. Drop one of them."
            )
    replaced = {*given_before, *map(_name, asked)}
    merged = [*(word for word in words if _name(word) not in replaced), *asked]
    if sorted(merged) == sorted(words):
        return present
    if odd := [_name(word) for word in asked if re.search(r"""[\s"'\\$`]""", word)]:
        raise SlipwayError(f"slipway_kubeadm_config: --{odd[0]} has a space or a quote. Use a KubeletConfiguration.")
    return f'KUBELET_KUBEADM_ARGS="{" ".join(merged)}"\n'


def refuse_edits(fixed: Flags) -> None:
    """Of the flags that count only when a node joins."""
    for flag in fixed:
        if installation.kubelet_flag(flag["name"]) != flag["value"]:
            raise SlipwayError(
                f"slipway_kubeadm_config: the kubelet's --{flag['name']} cannot change on a running node. Set it back, "
                "or remove the node and add it again. For labels and taints, use slipway_labels and slipway_taints."
            )


def given_before() -> list[str]:
    return list(read_record(GIVEN).get("names", []))


def note_given(names: Collection[str]) -> None:
    if sorted(set(names)) != given_before():
        write_record(GIVEN, {"names": sorted(set(names))})
