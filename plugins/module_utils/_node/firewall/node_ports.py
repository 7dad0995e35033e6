"""Private to slipway.kube. Closes the NodePorts to all but the cluster and their clients.

kube-proxy rewrites such a packet's address before a firewall sees it, and firewalld and ufw then both let it pass.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterator

from .rules import Options, Peers, run

_CHAIN = "SLIPWAY-STRANGERS"
_JUMP = ("FORWARD", "-m", "conntrack", "--ctstate", "NEW", "-j", _CHAIN)


def _tool(subnet: str) -> str:
    return "ip6tables" if ":" in subnet else "iptables"


def chain(options: Options, peers: Peers, pods: str) -> list[str]:
    """For the family of `pods`."""
    known = sorted({pods, *peers.every_node, *options.node_port_clients})
    return [
        *(f"-s {source} -j RETURN" for source in known if _tool(source) == _tool(pods)),
        f"-m conntrack --ctstate DNAT --ctorigdstport {options.node_ports.replace('-', ':')} -j DROP",
        # Or a neighbour would only need a route. Another pod network may be meant to be reached so.
        *[f"-d {pods} -m conntrack ! --ctstate DNAT -j DROP"] * options.builtin_network,
    ]


def _is_hooked(tool: str) -> bool:
    return not run(tool, "-w", "-t", "mangle", "-C", *_JUMP, check=False).returncode


def fingerprint(options: Options) -> Iterator[str]:
    for tool in map(_tool, options.pod_subnets):
        yield f"{_is_hooked(tool)} {run(tool, '-w', '-t', 'mangle', '-S', _CHAIN, check=False).stdout}"


def sync(options: Options, peers: Peers) -> None:
    for pods in options.pod_subnets:
        lines = [f"-A {_CHAIN} {rule}" for rule in chain(options, peers, pods)]
        lines += [] if _is_hooked(_tool(pods)) else [" ".join(["-I", *_JUMP])]
        text = "\n".join(["*mangle", f":{_CHAIN} - [0:0]", *lines, "COMMIT\n"])
        run(f"{_tool(pods)}-restore", "-w", "--noflush", stdin=text)


def clear() -> None:
    for tool in ("iptables", "ip6tables"):
        if shutil.which(tool, path="/usr/sbin:/usr/bin:/sbin"):
            for words in (("-D", *_JUMP), ("-F", _CHAIN), ("-X", _CHAIN)):
                run(tool, "-w", "-t", "mangle", *words, check=False)
