"""Private to slipway.kube. Makes a rotation's keys, in memory. A host has no library for that."""

from __future__ import annotations

import base64
import contextlib
import secrets
from datetime import datetime, timedelta, timezone

from ...module_utils._base.durations import parse_duration
from ...module_utils._model.rotation import CAS
from ...module_utils._model.steps.rotation import MakeKeys
from ...module_utils._system.tls import ca_mark

# ansible-core needs it too, but its sanity test imports each file without it.
with contextlib.suppress(ImportError):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec, rsa
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

    _Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey

_COMMON_NAMES = dict(zip(CAS, ("kubernetes", "front-proxy-ca", "etcd-ca")))
# A host's clock may be behind the controller's.
_BACKDATED = timedelta(days=1)


def make(step: MakeKeys) -> dict[str, str]:
    """By the name of each file in the certificates' folder, and the `encryption_key`."""
    made = {}
    if "encryption_key" in step.kinds:
        made["encryption_key"] = base64.b64encode(secrets.token_bytes(32)).decode()
    if "service_account_key" in step.kinds:
        key = _key(step.algorithm)
        made["sa.key"] = _pem(key)
        made["sa.pub"] = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    for name in CAS if "ca" in step.kinds else ():
        key = _key(step.algorithm)
        made.update({f"{name}.key": _pem(key), f"{name}.crt": _certificate(key, _COMMON_NAMES[name], step)})
    return made


def _key(algorithm: str) -> _Key:
    """As kubeadm names it, such as RSA-2048 or ECDSA-P256."""
    if algorithm.startswith("RSA-"):
        return rsa.generate_private_key(65537, int(algorithm.removeprefix("RSA-")))
    return ec.generate_private_key(ec.SECP384R1() if algorithm.endswith("384") else ec.SECP256R1())


def _pem(key: _Key) -> str:
    return key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()


def _certificate(key: _Key, common_name: str, step: MakeKeys) -> str:
    unit = x509.NameAttribute(x509.NameOID.ORGANIZATIONAL_UNIT_NAME, ca_mark(step.identity, step.id))
    name = x509.Name([unit, x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])
    now, lifetime = datetime.now(timezone.utc), parse_duration(step.lifetime, "caCertificateValidityPeriod")
    unused = dict.fromkeys(
        (
            "content_commitment",
            "key_encipherment",
            "data_encipherment",
            "key_agreement",
            "encipher_only",
            "decipher_only",
        ),
        False,
    )
    built = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - _BACKDATED)
        .not_valid_after(now + lifetime)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(
            x509.KeyUsage(digital_signature=True, key_cert_sign=True, crl_sign=True, **unused), critical=True
        )
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )
    return built.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM).decode()
