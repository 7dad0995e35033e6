"""Certificates for the tests. The hosts share the machine's clock, so theirs are signed again to have ended."""

from __future__ import annotations

import base64
import re
from datetime import datetime, timedelta, timezone
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from lab_client import lab, sh

PEM = serialization.Encoding.PEM
_BLOCK = r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\n"


def _sign(subject: Any, public_key: Any, issuer: Any, key: Any, days: int, extensions: Any) -> str:
    now = datetime.now(timezone.utc)
    builder = x509.CertificateBuilder(
        issuer, subject, public_key, x509.random_serial_number(), now - timedelta(9), now + timedelta(days)
    )
    for value, critical in extensions:
        builder = builder.add_extension(value, critical)
    return builder.sign(key, hashes.SHA256()).public_bytes(PEM).decode()


def private_authority(name: str) -> tuple[str, str]:
    """The authority's certificate, and a server's certificate and key."""
    keys = [ec.generate_private_key(ec.SECP256R1()) for _each in range(2)]
    names = [x509.Name.from_rfc4514_string(f"CN={each}") for each in ("authority", name)]
    authority = _sign(names[0], keys[0].public_key(), names[0], keys[0], 9, [(x509.BasicConstraints(True, None), True)])
    server = _sign(
        names[1],
        keys[1].public_key(),
        names[0],
        keys[0],
        9,
        [(x509.SubjectAlternativeName([x509.DNSName(name)]), False)],
    )
    return authority, server + keys[1].private_bytes(
        PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()


def expire(host: str, signer: str) -> None:
    """All of a host's certificates but the authorities. `signer` has their keys."""
    paths = sh(signer, "find /etc/kubernetes/pki -name '*ca.key'").split()
    keys = {
        x509.load_pem_x509_certificate(sh(signer, f"cat {path[:-3]}crt").encode()).subject: sh(signer, f"cat {path}")
        for path in paths
    }

    def ended(pem: str) -> str:
        old = x509.load_pem_x509_certificate(pem.encode())
        key = serialization.load_pem_private_key(keys[old.issuer].encode(), None)
        return _sign(
            old.subject, old.public_key(), old.issuer, key, -1, [(each.value, each.critical) for each in old.extensions]
        )

    found = (
        "find /etc/kubernetes -path '*/tmp' -prune -o -name '*.conf' -print -o -name '*.crt' ! -name '*ca.crt' -print"
    )
    for path in [*sh(host, found).split(), "/var/lib/kubelet/pki/kubelet-client-current.pem"]:
        text = re.sub(_BLOCK, lambda block: ended(block[0]), sh(host, f"cat {path}") + "\n", count=1)
        text = re.sub(
            r"(?<=client-certificate-data: )\S+",
            lambda data: base64.b64encode(ended(base64.b64decode(data[0]).decode()).encode()).decode(),
            text,
        )
        lab("exec", host, "--", "sh", "-c", f"cat >{path}", stdin=text)


def served(host: str, port: int) -> datetime:
    """When the certificate on that port ends."""
    script = (
        "import socket, ssl; c = ssl._create_unverified_context();"
        "c.load_cert_chain('/etc/kubernetes/pki/etcd/peer.crt', '/etc/kubernetes/pki/etcd/peer.key');"
        f"print(c.wrap_socket(socket.create_connection(('127.0.0.1', {port}))).getpeercert(True).hex())"
    )
    return x509.load_der_x509_certificate(
        bytes.fromhex(lab("exec", host, "--", "python3", "-c", script))
    ).not_valid_after_utc
