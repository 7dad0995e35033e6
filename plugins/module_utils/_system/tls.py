"""Private to slipway.kube. TLS with a kubeadm kubeconfig's credentials, which never touch a disk."""

from __future__ import annotations

import base64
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


def fingerprint(pem: str) -> str:
    """Identifies a cluster by the first certificate of its CA."""
    match = re.search(r"-----BEGIN CERTIFICATE-----(.*?)-----END", pem, re.DOTALL)
    return hashlib.sha256("".join((match.group(1) if match else pem).split()).encode()).hexdigest()[:16]
