"""Private to slipway.kube. TLS with a kubeadm kubeconfig's credentials, which never touch a disk."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import os
import re
import ssl
from typing import NamedTuple

from .._base.errors import SlipwayError

FIELDS = ("certificate-authority", "client-certificate", "client-key")
# A pipe holds this much without a reader.
_PIPE_BYTES = 16384


class Credentials(NamedTuple):
    authority: str
    certificate: str
    key: str


def embedded(kubeconfig: str, field: str) -> str:
    """Empty if it is missing or damaged. Nodes have no YAML parser, and kubeadm writes each field on one line."""
    match = re.search(rf'{field}-data"?:\s*"?([A-Za-z0-9+/=]+)', kubeconfig)
    try:
        return base64.b64decode(match[1]).decode("ascii") if match else ""
    except ValueError:
        return ""


def encoded(pem: str) -> str:
    return base64.b64encode(pem.encode()).decode()


def embedded_credentials(kubeconfig: str, source: str) -> Credentials:
    found = Credentials(*(embedded(kubeconfig, field) for field in FIELDS))
    if "" in found:
        raise SlipwayError(f"{source} has no usable {FIELDS[found.index('')]}-data.")
    return found


def client_context(credentials: Credentials) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(cadata=credentials.authority)
    except ssl.SSLError as error:
        raise SlipwayError(f"The kubeconfig's credentials cannot be used: {error}.") from error
    if credentials.certificate:
        load_pair(context, credentials.certificate, credentials.key)
    return context


def load_pair(context: ssl.SSLContext, certificate: str, key: str) -> None:
    """The ssl module takes a client certificate only by file name, and would ask the terminal for a key's password."""
    if max(len(certificate), len(key)) > _PIPE_BYTES:
        raise SlipwayError(f"The kubeconfig's client certificate or key is longer than {_PIPE_BYTES} bytes.")
    pipes = [_piped(certificate), _piped(key)]
    try:
        context.load_cert_chain(f"/dev/fd/{pipes[0]}", f"/dev/fd/{pipes[1]}", password="")
    except OSError as error:
        raise SlipwayError(f"The kubeconfig's client certificate and key cannot be used: {error}.") from error
    finally:
        for pipe in pipes:
            os.close(pipe)


def _piped(text: str) -> int:
    reader, writer = os.pipe()
    with os.fdopen(writer, "w") as stream:
        stream.write(text)
    return reader


def first_certificate(pem: str) -> str:
    if not (match := re.search(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", pem, re.DOTALL)):
        raise SlipwayError("The cluster's CA is unknown, so no machine can verify it.")
    return match[0]


def certificates_in(pem: str) -> list[str]:
    return [
        f"{each}\n" for each in re.findall(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", pem, re.DOTALL)
    ]


def ca_mark(identity: str, generation: int) -> str:
    """In the subject of a CA that `rotate` makes, and so in the issuer of all that it signs."""
    return f"slipway.kube {identity} {generation}."


def _mark_in(pem: str) -> re.Match[bytes] | None:
    with contextlib.suppress(ValueError, IndexError):
        der = base64.b64decode(certificates_in(pem)[0].split("-----")[2])
        return re.search(rb"slipway\.kube ([0-9a-f]{16}) (\d+)\.", der)
    return None


def generations(pem: str) -> list[int]:
    """Of each certificate's CA. It is 0 for a cluster's first."""
    return [int(mark[2]) if (mark := _mark_in(each)) else 0 for each in certificates_in(pem)]


def fingerprint(pem: str) -> str:
    """Identifies a cluster by its first CA, which every later one names."""
    if mark := _mark_in(pem):
        return mark[1].decode()
    match = re.search(r"-----BEGIN CERTIFICATE-----(.*?)-----END", pem, re.DOTALL)
    return hashlib.sha256("".join((match.group(1) if match else pem).split()).encode()).hexdigest()[:16]


def with_embedded(kubeconfig: str, field: str, pem: str, old: str | None = None) -> str:
    """In place of each such field, or only of those that hold the `old` text."""
    value = re.escape(encoded(old)) if old else "[A-Za-z0-9+/=]+"
    return re.sub(rf'({field}-data"?:\s*"?){value}', lambda found: found[1] + encoded(pem), kubeconfig)
