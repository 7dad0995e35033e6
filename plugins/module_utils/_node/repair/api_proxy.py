"""Private to slipway.kube. The proxy on an adopted node that leads to the API servers: Kubespray's, or the like."""

from __future__ import annotations

import contextlib
import os
import re
import signal
from collections.abc import Sequence
from typing import NamedTuple

from ..._base.addresses import host_port
from ..._system.files import read_text
from .. import kubeconfigs

_CONFIGS = {"nginx": "/etc/nginx/nginx.conf", "haproxy": "/etc/haproxy/haproxy.cfg"}
_RELOAD = {"nginx": signal.SIGHUP, "haproxy": signal.SIGUSR2}
_SERVER = re.compile(r"(?m)^([ \t]*server +)(?:(\S+) +)??\[?(\d+\.[\d.]+|[\da-f]*:[\da-f:]+?)\]?:(\d+)\b(.*\n)")
_LISTENER = re.compile(r"(?m)^[ \t]*(?:listen|bind) +\S*:(\d+)\b")


class _Proxy(NamedTuple):
    program: str
    text: str
    lines: list[re.Match[str]]


def _find() -> _Proxy | None:
    """Only one that serves the kubelet, and nothing else."""
    ports = {(kubeconfigs.server(path) or "").rpartition(":")[2] for path in (kubeconfigs.KUBELET, kubeconfigs.ADMIN)}
    for program, path in _CONFIGS.items():
        lines = list(_SERVER.finditer(text := read_text(path) or ""))
        between = _SERVER.sub("", text[lines[0].start() : lines[-1].end()]) if lines else ""
        together = not re.search(r"(?m)^\s*[^\s#]", between)
        if together and len({line[4] for line in lines}) == 1 and ports & set(_LISTENER.findall(text)):
            return _Proxy(program, text, lines)
    return None


def servers() -> list[str]:
    return sorted(line[3] for line in proxy.lines) if (proxy := _find()) else []


def point_at(addresses: Sequence[str]) -> bool:
    """Only its lines for servers change. A new one has the options of the first."""
    if not (proxy := _find()) or servers() == sorted(addresses):
        return False
    first, present = proxy.lines[0], {line[3]: line[0] for line in proxy.lines}
    options = re.sub(r" +(backup|down|disabled)\b", "", first[5])
    lines = (
        present.get(each) or f"{first[1]}{f'{each} ' * bool(first[2])}{host_port(each, int(first[4]))}{options}"
        for each in addresses
    )
    text = proxy.text[: first.start()] + "".join(lines) + _SERVER.sub("", proxy.text[first.start() :])
    # The file and the reload must not be parted by a lost connection, or the next run would see nothing to do.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    # In place, since a pod may mount this one file.
    with open(_CONFIGS[proxy.program], "r+b") as file:
        file.write(text.encode())
        file.truncate()
        os.fsync(file.fileno())
    for pid in _masters(proxy.program, text):
        os.kill(pid, _RELOAD[proxy.program])
    return True


def _masters(program: str, text: str) -> list[int]:
    """Those that see this very file, whether in a static pod or not. Pods run the same programs."""
    parents = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            if read_text(f"/proc/{pid}/comm") == f"{program}\n":
                parents[pid] = (read_text(f"/proc/{pid}/stat") or "").rpartition(")")[2].split()[1]
    places = _CONFIGS[program], f"/usr/local{_CONFIGS[program]}"
    masters = {parent for parent in parents.values() if parent in parents and parents[parent] not in parents}
    return [int(pid) for pid in masters if any(read_text(f"/proc/{pid}/root{path}") == text for path in places)]
