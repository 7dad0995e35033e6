"""Private to slipway.kube. Asks the runtime as the kubelet would: for an answer, for a pod, or for an image.

A node is Ready even if it can start no pod. Hosts may lack crictl, so this speaks just enough gRPC to tell an
answer from a failure.
"""

from __future__ import annotations

import contextlib
import re
import socket
import struct
import uuid
from collections.abc import Iterator

from ..._base.errors import SlipwayError
from ..._osc.unit_rules import CONTAINERD
from ..._system.commands import run, which
from ..._system.waiting import Hopeless, await_none
from .. import systemd
from ..observe import installation

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RST_STREAM, _SETTINGS = 0, 1, 3, 4
_END_STREAM, _END_HEADERS = 1, 4
# NamespaceOption {network: NODE}, so that no pod network is needed.
_HOST_NETWORK = b"\x08\x02"


def await_answer(configured_socket: str, timeout: float) -> None:
    """containerd starts without a plugin whose settings it refuses, and systemd calls that a success."""
    command = systemd.show([CONTAINERD], ["ExecStart"])[CONTAINERD]["ExecStart"]
    address = flag[1] if (flag := re.search(r" --?a(?:ddress)?[= ](\S+)", command)) else configured_socket

    def faults() -> Iterator[str]:
        with contextlib.suppress(OSError):
            if answers(address, timeout):
                return
        if failure := failure_to_load(address):
            raise Hopeless(failure)
        yield f"Its journal ends:\n{systemd.journal('containerd', 8)}"

    await_none(faults, timeout, f"containerd serves no CRI at {address}")


def answers(address: str, timeout: float) -> bool:
    return bool(_call(address, "Version", b"", timeout))


def failure_to_load(address: str) -> str:
    """Empty unless containerd is known to run without CRI."""
    argv = ["ctr", f"--address={address}", "--connect-timeout=5s", "plugins", "list"]
    if not which("ctr") or not re.search(r"(?m)^\S+\s+cri\s.*\s(error|skip)\s*$", run(argv).stdout):
        return ""
    this_start = systemd.journal("containerd", 300).rpartition("starting containerd")[2]
    causes = [line for line in this_start.splitlines() if "failed to load plugin" in line and ".cri" in line]
    return "\n".join(["containerd runs without its CRI plugin.", *causes[:1]])


def kubelets_socket() -> str:
    return installation.runtime_socket().removeprefix("unix://")


def pull(image: str, timeout: float) -> None:
    """With the runtime's own mirrors, proxy and credentials."""
    with contextlib.suppress(OSError):
        if _call(kubelets_socket(), "PullImage", _field(1, _field(1, image.encode())), timeout, "ImageService"):
            return
    raise SlipwayError(f"containerd cannot pull {image}: {_cause(image)}. Check slipway_registry_mirrors.")


def _cause(subject: str) -> str:
    lines = [line for line in systemd.journal("containerd", 200).splitlines() if subject in line]
    return "".join(line.partition(" error=")[2] for line in lines[-1:]) or "see its journal"


def start_a_sandbox(timeout: float) -> None:
    """It is no Pod, so it displaces none on a full node. If we are killed, the kubelet removes it."""
    metadata = _field(1, b"slipway-probe") + _field(2, uuid.uuid4().hex.encode()) + _field(3, b"kube-system")
    # A slice suits either cgroup driver.
    linux = _field(1, b"system.slice") + _field(2, _field(1, _HOST_NETWORK))
    address = kubelets_socket()
    try:
        if sandbox := _call(address, "RunPodSandbox", _field(1, _field(1, metadata) + _field(8, linux)), timeout):
            # The answer has the shape of these requests.
            _call(address, "StopPodSandbox", sandbox, timeout)
            _call(address, "RemovePodSandbox", sandbox, timeout)
            return
    except OSError as error:
        raise SlipwayError(f"containerd does not answer a request to start a pod: {error}.") from error
    raise SlipwayError(f"containerd cannot start a pod: {_cause('slipway-probe')}. Check criConfig.")


def _call(address: str, method: str, request: bytes, timeout: float, service: str = "RuntimeService") -> bytes:
    """The answer's message. A failure has none."""
    headers = {
        ":method": "POST",
        ":scheme": "http",
        ":path": f"/runtime.v1.{service}/{method}",
        ":authority": "localhost",
        "content-type": "application/grpc",
    }
    literals = b"".join(b"\0" + _sized(name.encode()) + _sized(value.encode()) for name, value in headers.items())
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        connection.connect(address)
        connection.sendall(
            _PREFACE
            + _frame(_SETTINGS, 0, 0, b"")
            + _frame(_HEADERS, _END_HEADERS, 1, literals)
            + _frame(_DATA, _END_STREAM, 1, struct.pack(">BI", 0, len(request)) + request)
        )
        with connection.makefile("rb") as frames:
            while len(head := frames.read(9)) == 9:
                payload, kind, flags = frames.read(int.from_bytes(head[:3], "big")), head[3], head[4]
                if kind == _DATA:
                    return payload[5:]
                if kind == _RST_STREAM or (kind == _HEADERS and flags & _END_STREAM):
                    break
    return b""


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def _field(number: int, value: bytes) -> bytes:
    return bytes([number << 3 | 2]) + _sized(value)


def _sized(value: bytes) -> bytes:
    """Protocol Buffers' length, up to 16383. HPACK agrees with it below 127, which our headers are."""
    high, low = divmod(len(value), 128)
    return bytes([low | 128, high] if high else [low]) + value
