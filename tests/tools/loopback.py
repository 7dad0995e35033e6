"""Runs a test's HTTP server on loopback."""

from __future__ import annotations

import contextlib
import ssl
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, format: str, *arguments: Any) -> None:
        pass


@contextlib.contextmanager
def serving(
    handler: type[QuietHandler], kind: type[HTTPServer] = HTTPServer, tls: ssl.SSLContext | None = None
) -> Iterator[str]:
    """Gives the server's URL."""
    with kind(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def self_signed(folder: Path, name: str = "server") -> ssl.SSLContext:
    """For 127.0.0.1 and api.test. It writes NAME.crt and NAME.key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    options = (
        "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -addext subjectAltName=IP:127.0.0.1,DNS:api.test"
    )
    argv = ["openssl", *options.split(), "-subj", f"/CN={name}", "-out", str(certificate), "-keyout", str(key)]
    subprocess.run(argv, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return tls
