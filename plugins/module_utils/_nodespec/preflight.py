"""Private to slipway.kube. What makes a host unfit to become a node.

Each check has a name for `slipway_ignore_preflight_errors`. Where kubeadm has the same check, it is kubeadm's name.
"""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence

from .._base.json_data import Json
from .._base.versions import parse_version
from .._base.wording import listing
from .._model.host import Host
from .._model.preflight_errors import Finding
from .node_config import Layout, balancer_port, runtime_source

MAX_CLOCK_OFFSET = 5
MIN_FREE_MIB = {"/opt": 1024, "/var/lib": 2048}


def for_release(host: Host, version: str, kubelet: Json) -> Iterator[Finding]:
    """Holds for upgrades too."""
    facts = host.facts
    allowed = kubelet.get("failCgroupV1")
    if facts.cgroup == 1 and (allowed is True or (allowed is None and parse_version(version)[:2] >= (1, 35))):
        yield (
            "Cgroups",
            f"runs cgroup v1, on which kubelet {version} will not start. Boot with systemd.unified_cgroup_hierarchy=1.",
        )
    for path, needed in MIN_FREE_MIB.items():
        if facts.free_mib[path] < needed:
            yield "Disk", f"{path} has {facts.free_mib[path]} MiB free, and needs {needed}."


def manifest_copies(host: Host) -> Iterator[Finding]:
    if copies := host.facts.manifest_copies:
        yield (
            "ManifestCopies",
            f"the kubelet runs {listing(copies)} too, whatever its name ends in, and may prefer it to the real static "
            "pod. Move it out of that folder.",
        )


def for_new_node(host: Host, layout: Layout, version: str, kubelet: Json) -> Iterator[Finding]:
    facts = host.facts
    if not facts.systemd:
        yield "", "was not booted with systemd, which runs the kubelet and containerd."
    if facts.arch not in ("amd64", "arm64"):
        yield "", f"is {facts.arch}. Only amd64 and arm64 are supported."
    if not facts.package_manager:
        yield "PackageManager", "has neither apt-get nor dnf. Install iptables, conntrack and haproxy yourself."
    yield from for_release(host, version, kubelet)
    yield from _resources(host)
    yield from _ports(host, layout)
    yield from _guards(host, layout)
    if runtime_source(host) == "existing" and not facts.containerd:
        yield "", "slipway_runtime_source is existing, but containerd is not installed."
    if runtime_source(host) == "upstream" and facts.containerd and not host.record:
        yield (
            "ExistingRuntime",
            f"already has {facts.containerd}, perhaps Docker's. Remove it, or set slipway_runtime_source: existing.",
        )


def _resources(host: Host) -> Iterator[Finding]:
    facts = host.facts
    if host.control_plane and facts.cpus < 2:
        yield "NumCPU", "has one CPU, and a control-plane node needs two."
    if host.control_plane and facts.memory_mib < 1700:
        yield "Mem", f"has {facts.memory_mib} MiB of memory, and a control-plane node needs 1700."


def _ports(host: Host, layout: Layout) -> Iterator[Finding]:
    ports = [own] if (own := balancer_port(host, layout)) and not host.record else []
    if not host.facts.unfinished:
        ports += [10250, 10256, *([2379, 2380, host.settings.api_port, 10257, 10259] if host.control_plane else [])]
    for port in sorted(set(ports) & set(host.facts.listening)):
        yield f"Port-{port}", f"port {port} is in use. `ss -ltnp` shows by what."


def _guards(host: Host, layout: Layout) -> Iterator[Finding]:
    facts = host.facts
    if facts.firewall_obstacle:
        ports = f"2379, 2380, {host.settings.api_port} and 10250" if host.control_plane else "10250"
        yield (
            "Firewall",
            f"{facts.firewall_obstacle} To keep the rules yourself, open TCP {ports}, allow input and forwarding from "
            f"{', '.join(layout.pod_subnets)}, and ignore this check.",
        )
    if facts.route_needs_advertisements and any(":" in subnet for subnet in layout.pod_subnets):
        yield (
            "RouterAdvertisements",
            "would lose its IPv6 default route once it forwards. Set the sysctl accept_ra to 2 on that interface.",
        )


def clock_offsets(hosts: Sequence[Host]) -> dict[str, Finding]:
    """Each host's offset from the controller is known as a range. Hosts must agree with most of the others."""
    ranges = {host.name: host.facts.clock_offset for host in hosts if host.facts}
    if not ranges:
        return {}
    # The controller breaks a tie.
    voters = [*ranges.values(), *([(0, 0)] if len(ranges) % 2 == 0 else [])]
    usual_low, usual_high = (statistics.median(bound) for bound in zip(*voters))
    found = {}
    for name, (low, high) in ranges.items():
        offset = max(low - usual_high, usual_low - high)
        if offset > MAX_CLOCK_OFFSET:
            direction = "ahead of" if low > usual_high else "behind"
            found[name] = (
                "Clock",
                f"its clock is {offset:.0f} s {direction} the other hosts'. Synchronise it with NTP.",
            )
    return found
