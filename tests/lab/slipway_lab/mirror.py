"""The HTTP server that stands in for the download sites. It serves the first of its folders that has the file."""

from __future__ import annotations

import os
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any
from urllib.parse import unquote

from .topology import GATEWAY

PORT = 80
URL = f"http://{GATEWAY}"
# While the first folder has a file of this name, every download breaks off half-way.
BROKEN = "broken"


def locate(roots: Sequence[Path], target: str) -> Path | None:
    parts = unquote(target.partition("?")[0]).split("/")
    if ".." in parts:
        return None
    return next((path for root in roots if os.path.isfile(path := root.joinpath(*parts))), None)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, roots: Sequence[Path], *arguments: Any) -> None:
        self.roots = roots
        with suppress(ConnectionError):
            super().__init__(*arguments)

    def do_GET(self) -> None:
        path = locate(self.roots, self.path)
        if path is None:
            self._send_head(HTTPStatus.NOT_FOUND, 0)
            return
        with path.open("rb") as file:
            self._send_head(HTTPStatus.OK, size := os.fstat(file.fileno()).st_size)
            if self.command == "GET" and (self.roots[0] / BROKEN).exists():
                self.connection.sendfile(file, count=size // 2 or None)
                self.close_connection = True
            elif self.command == "GET":
                self.connection.sendfile(file)

    do_HEAD = do_GET

    def _send_head(self, status: HTTPStatus, length: int) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/octet-stream")
        self.send_header("Content-Length", str(length))
        self.end_headers()


class Server(ThreadingHTTPServer):
    address_family = socket.AF_INET6
    request_queue_size = 256

    def __init__(self, address: tuple[str, int], roots: Sequence[Path]) -> None:
        super().__init__(address, partial(Handler, roots))

    def server_bind(self) -> None:
        # HTTPServer would look up its own name, and the lab has no DNS.
        self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        TCPServer.server_bind(self)


if __name__ == "__main__":
    Server(("::", PORT), [Path(root) for root in sys.argv[1:]]).serve_forever()
