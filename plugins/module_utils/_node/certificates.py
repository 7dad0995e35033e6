"""Private to slipway.kube. Reads an X.509 certificate's names and dates, which the standard library cannot.

The controller's `cryptography` is no way out. kubeadm gave CAs the serial number 0 until 2023, and that library warns
that it will refuse those.
"""

from __future__ import annotations

import base64
import calendar
import ipaddress
import re
import time
from collections.abc import Iterator

from .._system.files import read_text

_COMMON_NAME, _ALTERNATIVE_NAMES = bytes.fromhex("550403"), bytes.fromhex("551d11")
_SEQUENCE, _EXTENSIONS, _DNS_NAME, _ADDRESS = 0x30, 0xA3, 0x82, 0x87


def read(path: str) -> bytes:
    return parse(read_text(path) or "")


def parse(pem: str) -> bytes:
    """The first certificate, as DER. Empty if there is none."""
    block = re.search(r"-----BEGIN CERTIFICATE-----(.*?)-----END", pem, re.DOTALL)
    return base64.b64decode(block[1]) if block else b""


def expiry(der: bytes) -> int:
    """In seconds since 1970."""
    validity = [value for tag, value in _fields(der) if tag == _SEQUENCE][2]
    text = _values(validity)[1].decode()
    century = "" if len(text) == 15 else "20" if text < "50" else "19"
    return calendar.timegm(time.strptime(century + text, "%Y%m%d%H%M%SZ"))


def common_name(der: bytes) -> str:
    sequences = [value for tag, value in _fields(der) if tag == _SEQUENCE]
    # After the signature's algorithm, the issuer and the validity.
    attributes = (_values(pair) for subject in sequences[3:4] for group in _values(subject) for pair in _values(group))
    return next((name.decode() for kind, name in attributes if kind == _COMMON_NAME), "")


def is_self_signed(der: bytes) -> bool:
    sequences = [value for tag, value in _fields(der) if tag == _SEQUENCE]
    return sequences[1] == sequences[3]


def names(der: bytes) -> set[str]:
    """The host names and addresses that it covers."""
    extensions = (
        _values(each) for tag, value in _fields(der) if tag == _EXTENSIONS for each in _values(_values(value)[0])
    )
    entries = [
        entry for parts in extensions if parts[0] == _ALTERNATIVE_NAMES for entry in _elements(_values(parts[-1])[0])
    ]
    return {
        *(value.decode() for tag, value in entries if tag == _DNS_NAME),
        *(str(ipaddress.ip_address(value)) for tag, value in entries if tag == _ADDRESS),
    }


def _fields(der: bytes) -> Iterator[tuple[int, bytes]]:
    return _elements(_values(_values(der)[0])[0] if der else b"")


def _values(der: bytes) -> list[bytes]:
    return [value for _tag, value in _elements(der)]


def _elements(der: bytes) -> Iterator[tuple[int, bytes]]:
    while len(der) >= 2:
        start, length = 2, der[1]
        if length > 0x7F:
            start += length & 0x7F
            length = int.from_bytes(der[2:start], "big")
        yield der[0], der[start : start + length]
        der = der[start + length :]
