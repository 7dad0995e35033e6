"""Private to slipway.kube. Proves that the runtime can start a pod, with its own image, mirrors and credentials.

A node is Ready without that. Hosts may lack crictl, so this speaks just enough gRPC to tell an answer from a failure.
"""

from __future__ import annotations

import socket
import struct
import uuid

from ..._base.errors import SlipwayError
from .. import systemd
from ..observe import installation

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RST_STREAM, _SETTINGS = 0, 1, 3, 4
_END_STREAM, _END_HEADERS = 1, 4
# NamespaceOption {network: NODE}, so that no pod network is needed.
_HOST_NETWORK = b"\x08\x02"


def start_a_sandbox(timeout: float) -> None:
    """It is no Pod, so it displaces none on a full node. If we are killed, the kubelet removes it."""
    metadata = _field(1, b"slipway-probe") + _field(2, uuid.uuid4().hex.encode()) + _field(3, b"kube-system")
    # A slice suits either cgroup driver.
    linux = _field(1, b"system.slice") + _field(2, _field(1, _HOST_NETWORK))
    try:
        if sandbox := _call("RunPodSandbox", _field(1, _field(1, metadata) + _field(8, linux)), timeout):
            # The answer has the shape of these requests.
            _call("StopPodSandbox", sandbox, timeout)
            _call("RemovePodSandbox", sandbox, timeout)
            return
    except OSError as error:
        raise SlipwayError(f"containerd does not answer a request to start a pod: {error}.") from error
    causes = [line for line in systemd.journal("containerd", 200).splitlines() if "slipway-probe" in line]
    cause = "".join(line.partition(" error=")[2] for line in causes[-1:])
    raise SlipwayError(f"containerd cannot start a pod: {cause or 'see its journal'}. Check criConfig.")


def _call(method: str, request: bytes, timeout: float) -> bytes:
    """The answer's message. A failure has none."""
    headers = {
        ":method": "POST",
        ":scheme": "http",
        ":path": f"/runtime.v1.RuntimeService/{method}",
        ":authority": "localhost",
        "content-type": "application/grpc",
    }
    literals = b"".join(b"\0" + _sized(name.encode()) + _sized(value.encode()) for name, value in headers.items())
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        connection.connect(installation.runtime_socket().removeprefix("unix://"))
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
    """HPACK and Protocol Buffers agree on lengths below 127, which all of ours are."""
    return bytes([len(value)]) + value
