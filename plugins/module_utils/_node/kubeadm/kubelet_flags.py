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


def _extra() -> dict[str, str]:
    """These come last on the kubelet's command line, and win."""
    texts = map(installation.uncommented, installation.flag_files())
    lines = (line for text in texts for line in re.findall(r"KUBELET_EXTRA_ARGS=(.*)", text))
    return {
        name: value or "true"
        for line in lines
        for name, value in re.findall(r"""--([\w-]+)(?:[= ](?!-)([^\s"']+))?""", line)
    }


def merge(present: str, wanted: Flags, given_before: Collection[str]) -> str:
    """The text is the `present` one if that says the same."""
    words, own, extra = _words(present), values_in(present), _extra()
    for flag in wanted:
        if extra.get(flag["name"], flag["value"]) != flag["value"]:
            raise SlipwayError(
                f"slipway_kubeadm_config: KUBELET_EXTRA_ARGS overrules --{flag['name']}. Drop one of them."
            )
    # An adopted node may have it there already.
    asked = [f"--{each['name']}={each['value']}" for each in wanted if each["name"] in own or each["name"] not in extra]
    replaced = {*given_before, *map(_name, asked)}
    merged = [*(word for word in words if _name(word) not in replaced), *asked]
    if sorted(merged) == sorted(words):
        return present
    if odd := [_name(word) for word in asked if re.search(r"""[\s"'\\$`]""", word)]:
        raise SlipwayError(f"slipway_kubeadm_config: --{odd[0]} has a space or a quote. Use a KubeletConfiguration.")
    return f'KUBELET_KUBEADM_ARGS="{" ".join(merged)}"\n'


def refuse_edits(fixed: Mapping[str, Collection[str | None]]) -> None:
    """Of the flags that count only when a node joins."""
    dropped = {name: [None] for name in read_record(GIVEN).get("lasting", [])}
    for name, allowed in {**dropped, **fixed}.items():
        if installation.kubelet_flag(name) not in allowed:
            raise SlipwayError(
                f"slipway_kubeadm_config: the kubelet's --{name} cannot change on a running node. Set it back, "
                "or remove the node and add it again. For labels and taints, use slipway_labels and slipway_taints."
            )


def given_before() -> list[str]:
    return list(read_record(GIVEN).get("names", []))


def note_given(names: Collection[str]) -> None:
    if sorted(set(names)) != given_before():
        write_record(GIVEN, {**read_record(GIVEN), "names": sorted(set(names))})


def note_at_join(names: Collection[str], lasting: Collection[str]) -> None:
    """The `lasting` can be neither changed nor dropped afterwards."""
    write_record(GIVEN, {"names": sorted(names), "lasting": sorted(lasting)})
