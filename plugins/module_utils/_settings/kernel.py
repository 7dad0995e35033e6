"""Private to slipway.kube. Reads slipway_sysctls and slipway_kernel_modules."""

from __future__ import annotations

import re

from .._base.errors import SlipwayError
from .readers import as_mapping, as_text, as_words

_NEEDED = re.compile(r"net.ipv4.(ip_forward|conf.all.forwarding)|net.bridge.bridge-nf-call-iptables")


def as_sysctls(value: object, name: str) -> dict[str, str]:
    sysctls = {key: as_text(each, f"{name}.{key}").strip() for key, each in as_mapping(value, name).items()}
    for key, text in sysctls.items():
        if not re.fullmatch(r"[a-z]+([./][\w-]+)+", key, re.ASCII):
            raise SlipwayError(f"{name}: {key!r} is not a sysctl's name, such as vm.max_map_count.")
        if not text or not text.replace("\t", " ").isprintable():
            raise SlipwayError(f"{name}.{key} must be one line of text.")
        if _NEEDED.fullmatch(key) and text != "1":
            raise SlipwayError(f"{name}.{key} must be 1, or pods have no network.")
    return sysctls


def as_kernel_modules(value: object, name: str) -> list[str]:
    modules = list(dict.fromkeys(as_words(value, name)))
    if odd := [each for each in modules if not re.fullmatch(r"\w[\w-]*", each, re.ASCII)]:
        raise SlipwayError(f"{name}: {odd[0]!r} is not a module's name. Its options go in a file in /etc/modprobe.d.")
    return modules
