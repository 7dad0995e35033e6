"""Private to slipway.kube. Asks this host's own control-plane components, never another node's, how they are."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import re
import signal
import ssl
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

from ..._base.addresses import host_port, reachable
from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._model.facts import Component
from ..._model.node_objects import is_ready
from ..._system.files import read_text, remove
from ..._system.tls import client_context, embedded_credentials
from ..._system.waiting import await_none
from .. import certificates, systemd
from ..kubeconfigs import ADMIN
from ..node_health import log_tail
from ..observe import installation
from . import etcd, manifests, probes
from .manifests import COMPONENTS, flag

_KUBELET = "kubelet.service"
_PORTS = {"kube-apiserver": 6443, "kube-controller-manager": 10257, "kube-scheduler": 10259}
_MARKS = {
    "etcd": "cert-file",
    "kube-apiserver": "tls-cert-file",
    **dict.fromkeys(("kube-controller-manager", "kube-scheduler"), "authentication-kubeconfig"),
}


def _tls() -> ssl.SSLContext:
    tls = client_context(embedded_credentials(read_text(ADMIN) or "", ADMIN))
    # Two of them sign their own certificates, and a client certificate gives nothing away.
    tls.check_hostname = False
    tls.verify_mode = ssl.CERT_NONE
    return tls


def connect(component: str) -> http.client.HTTPSConnection:
    address = reachable(flag(component, "bind-address") or "")
    port = int(flag(component, "secure-port") or _PORTS[component])
    return http.client.HTTPSConnection(address, port, context=_tls(), timeout=5)


def observe() -> dict[str, Component]:
    """Each component's `version`, if it answered, and `error`, unless it is healthy. Empty on a worker."""
    if not any(map(manifests.text_of, COMPONENTS)):
        return {}
    with ThreadPoolExecutor() as pool:
        return dict(zip(COMPONENTS, pool.map(ask, COMPONENTS)))


def read_from(component: str, path: str) -> str:
    return _get(connect(component), path)


def read_api(path: str) -> str:
    return read_from("kube-apiserver", path)


def removed_apis() -> dict[str, str]:
    """Each deprecated API that this server has been asked for, and the release that removes it."""
    found = {}
    for labels in re.findall(r"^apiserver_requested_deprecated_apis\{(.*)\}", read_api("/metrics"), re.M):
        label = dict(re.findall(r'(\w+)="([^"]*)"', labels))
        if label.get("removed_release"):
            found[f"{label['resource']} in {label['group']}/{label['version']}"] = label["removed_release"]
    return found


def ask(component: str) -> Component:
    answer: Component = {"version": None, "error": None}
    try:
        if component == "etcd" and manifests.has_external_etcd():
            answer["version"] = etcd.external_version()
        elif component == "etcd":
            _ask_etcd(answer)
        elif component == "kube-apiserver":
            connection = connect(component)
            answer["version"] = json.loads(_get(connection, "/version"))["gitVersion"].removeprefix("v")
            _get(connection, "/readyz")
        else:
            connection = connect(component)
            _get(connection, "/healthz")
            built = re.search(r'^kubernetes_build_info\{.*git_version="v([^"]+)"', _get(connection, "/metrics"), re.M)
            answer["version"] = built[1] if built else None
    except (SlipwayError, OSError, ValueError, http.client.HTTPException) as error:
        answer["error"] = f"{str(error).rstrip('.')}."
    return answer


def _ask_etcd(answer: Component) -> None:
    url = urlsplit((flag("etcd", "listen-metrics-urls") or "http://127.0.0.1:2381").split(",")[0])
    connection = etcd.connect(f"{url.scheme}://{host_port(reachable(url.hostname or ''), url.port or 2381)}")
    # A linearizable read: it passes only if this member is part of a quorum.
    _get(connection, "/health")
    running = re.search(r'^etcd_server_version\{server_version="([^"]+)"', _get(connection, "/metrics"), re.M)
    answer["version"] = running[1] if running else None


def _get(connection: http.client.HTTPConnection, path: str) -> str:
    connection.request("GET", path)
    response = connection.getresponse()
    body = response.read().decode(errors="replace")
    if response.status != 200:
        failed = [line for line in body.splitlines() if line.startswith("[-]")]
        raise ValueError(f"{path} gave {response.status}: {'; '.join(failed) or body.strip()[:200]}")
    return body


def static_pods() -> dict[str, Json]:
    """By component, as the kubelet has read them from their manifests."""
    address, port = installation.kubelet_place(("address", "address"), ("port", "port"), 10250)
    pods = json.loads(_get(http.client.HTTPSConnection(address, port, context=_tls(), timeout=5), "/pods"))
    return {
        # A patch may have put a sidecar first.
        min((each["name"] for each in pod["spec"]["containers"]), key=lambda name: name not in COMPONENTS): pod
        for pod in pods["items"] or []
        if pod["metadata"]["annotations"].get("kubernetes.io/config.source") == "file"
    }


def _unsettled(probes_suffice: bool) -> dict[str, str]:
    """A new kubelet may replace the static pods some seconds after it starts. Until then the old ones answer well."""
    try:
        pods = static_pods()
    except ssl.SSLError:
        # It serves nobody until its request for a certificate is approved.
        return {}
    except (OSError, ValueError, http.client.HTTPException) as error:
        return dict.fromkeys(COMPONENTS, f"the kubelet does not say whether it runs: {error}.")
    own = COMPONENTS[1:] if manifests.has_external_etcd() else COMPONENTS
    unready = (name for name in own if not is_ready(pods.get(name)))
    return {
        name: "the kubelet does not report it Ready."
        for name in unready
        if not (probes_suffice and name in pods and _passes_probes(name, pods[name]))
    }


def _passes_probes(component: str, pod: Json) -> bool:
    """Only if this kubelet has started the process that answers. It may be about to replace an older one."""
    kubelet = _started(int(systemd.show([_KUBELET], ["MainPID"])[_KUBELET]["MainPID"]))
    starts = list(map(_started, _processes([component])))
    is_new = bool(kubelet and starts) and all(start > kubelet for start in starts)
    return is_new and probes.suffice_for(pod) and not any(probes.faults(pod))


def faults(version: str | None, new_kubelet: bool, probes_suffice: bool = False) -> list[str]:
    unsettled = _unsettled(probes_suffice) if new_kubelet else {}
    if manifests.has_external_etcd():
        # No host stands for these members, so each check of a host covers them all.
        unsettled |= {f"etcd at {seen['url']}": seen["error"] for seen in etcd.states() if seen["error"]}
    found = unsettled | {
        name: answer["error"] or f"it runs {answer['version']}, not {version}."
        for name, answer in (
            observe() or {"kube-apiserver": Component(version=None, error="it has no manifest.")}
        ).items()
        if answer["error"] or (version and name != "etcd" and answer["version"] != version)
    }
    return [f"{name}: {fault}{log_of(name)}" for name, fault in found.items()]


def await_healthy(version: str | None, timeout: float, new_kubelet: bool, probes_suffice: bool = False) -> None:
    await_none(lambda: faults(version, new_kubelet, probes_suffice), timeout, "the control plane is not healthy")


def certificate_faults() -> Iterator[str]:
    """The API server and etcd each load a new one by themselves."""
    served: dict[str, tuple[str, Any]] = {"kube-apiserver": ("tls-cert-file", connect("kube-apiserver"))}
    if manifests.text_of("etcd"):
        served["etcd"] = ("cert-file", etcd.connect(etcd.endpoints()[0]))
    for name, (option, connection) in served.items():
        try:
            connection.connect()
            if connection.sock.getpeercert(binary_form=True) != certificates.read(flag(name, option) or ""):
                yield f"{name} still serves another."
        except OSError as error:
            yield f"{name} does not answer: {error}."
        finally:
            connection.close()


def terminate(components: Collection[str], patience: float) -> None:
    """Whatever the runtime. A running kubelet starts them again."""
    _end(_processes(components), patience)


def has_started_since(component: str, path: str) -> bool:
    """Whether it runs, and so has read the file as it is."""
    with contextlib.suppress(OSError, IndexError):
        if started := _started(_processes([component])[0]):
            return os.path.getmtime(path) < time.time() - (time.clock_gettime(time.CLOCK_BOOTTIME) - started)
    return False


def _started(pid: int) -> float:
    """In seconds since the boot, or 0 if it has ended."""
    with contextlib.suppress(OSError, IndexError):
        return int((read_text(f"/proc/{pid}/stat") or "").rpartition(")")[2].split()[19]) / os.sysconf("SC_CLK_TCK")
    return 0


def _processes(components: Collection[str]) -> list[int]:
    """Another pod may run a program of that name, but not in the host's network and with these files."""
    marks, found = {name: f"--{_MARKS[name]}={flag(name, _MARKS[name])}" for name in components}, []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            program, *flags = (read_text(f"/proc/{pid}/cmdline") or "").split("\0")
            if marks.get(os.path.basename(program)) in flags and os.path.samefile(
                f"/proc/{pid}/ns/net", "/proc/self/ns/net"
            ):
                found.append(int(pid))
    return found


def _end(pids: Sequence[int], patience: float) -> None:
    def alive() -> Iterator[str]:
        return (f"Process {pid} runs." for pid in pids if read_text(f"/proc/{pid}/cmdline"))

    for number, seconds in ((signal.SIGTERM, patience), (signal.SIGKILL, 30)):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        with contextlib.suppress(SlipwayError, ProcessLookupError):
            return await_none(alive, seconds, "")
    raise SlipwayError("The control plane's processes cannot be stopped.")


def retire() -> bool:
    """A stopping API server takes itself out of the Service `kubernetes`, which it could not without its etcd."""
    # Beside an external etcd it can, so the reset stops it, and still finds its certificates.
    leaving = [name for name in COMPONENTS[1:] if manifests.text_of(name) and manifests.text_of("etcd")]
    pids = _processes(leaving)
    for name in leaving:
        remove(manifests.path_of(name))
    _end(pids, patience=30)
    return bool(leaving)


def explain_faults() -> str:
    return "".join(
        f"\n{name}: {answer['error']}{log_of(name)}" for name, answer in observe().items() if answer["error"]
    )


def log_of(component: str) -> str:
    return log_tail(f"kube-system_{component}-*")
