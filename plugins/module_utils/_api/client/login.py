"""Private to slipway.kube. The ways in which a request says who sends it."""

from __future__ import annotations

import base64
import re

from ..._base.errors import SlipwayError
from ..._system.document_files import read_text


class Login:
    """This one sends nothing: it is for a client certificate, or for none."""

    def authorization(self) -> str:
        return ""

    def forget(self) -> bool:
        """After a 401. Whether the next request may have other credentials."""
        return False


def bearer(token: str) -> str:
    """Without the white space around it, as kubectl reads a file. An HTTP library would quote a bad header."""
    if not re.fullmatch(r"[!-~]+", token := token.strip()):
        raise SlipwayError(
            "The kubeconfig's token is empty, or has a space, a line break or a character outside ASCII within it. "
            "Its token, tokenFile or exec plugin must give one token and nothing else."
        )
    return f"Bearer {token}"


def basic(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


class Fixed(Login):
    def __init__(self, header: str) -> None:
        self._header = header

    def authorization(self) -> str:
        return self._header


class TokenFile(Login):
    """Read for each request, since the kubelet replaces a pod's token while a long job runs."""

    def __init__(self, path: str) -> None:
        self._path = path

    def authorization(self) -> str:
        return bearer(read_text(self._path))
