"""Private to slipway.kube. Passphrase encryption in the format of age, so that `age -d` opens a backup without us.

pyrage, which the tests hold this against, takes a passphrase only for data that is wholly in memory. A backup may have
gigabytes, and picking one of many must read only each one's start.
"""

from __future__ import annotations

import base64
import contextlib
import hmac
import io
import itertools
import os
import re
from collections.abc import Iterator
from typing import IO

from ...module_utils._base.errors import SlipwayError
from ...module_utils._system.archive import ENCRYPTED

# ansible-core depends on it, but its import test runs without.
with contextlib.suppress(ImportError):
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF
    from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

MAGIC = ENCRYPTED
# As powers of two. scrypt takes a KiB for each.
WORK, _MOST_WORK = 18, 20
_CHUNK, _TAG = 2**16, 16
_HEADER = re.compile(rb"(%s\n-> scrypt ([\w+/]{22}) ([1-9]\d?)\n([\w+/]{43})\n---) ([\w+/]{43})\n" % re.escape(MAGIC))


def _text(data: bytes) -> bytes:
    return base64.b64encode(data).rstrip(b"=")


def _wrapper(passphrase: str, salt: bytes, work: int) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(Scrypt(MAGIC + b"/scrypt" + salt, 32, 2**work, 8, 1).derive(passphrase.encode()))


def _derive(key: bytes, salt: bytes, purpose: bytes) -> bytes:
    return HKDF(hashes.SHA256(), 32, salt, purpose).derive(key)


def _seal(key: bytes, header: bytes) -> bytes:
    return _text(hmac.digest(_derive(key, b"", b"header"), header, "sha256"))


def _chunks(source: IO[bytes], size: int) -> Iterator[tuple[bytes, bytes]]:
    """Each with its nonce, which marks the last one, so that a file cannot be cut short unnoticed."""
    chunk = source.read(size)
    for number in itertools.count():
        following = source.read(size)
        yield number.to_bytes(11, "big") + bytes([not following]), chunk
        if not (chunk := following):
            return


def encrypt(source: IO[bytes], target: IO[bytes], passphrase: str, work: int | None = None) -> None:
    work = work or WORK
    key, salt, nonce = (os.urandom(16) for _each in range(3))
    wrapped = _wrapper(passphrase, salt, work).encrypt(bytes(12), key, None)
    header = b"%s\n-> scrypt %s %d\n%s\n---" % (MAGIC, _text(salt), work, _text(wrapped))
    target.write(b"%s %s\n%s" % (header, _seal(key, header), nonce))
    cipher = ChaCha20Poly1305(_derive(key, nonce, b"payload"))
    for counter, chunk in _chunks(source, _CHUNK):
        target.write(cipher.encrypt(counter, chunk, None))


def decrypt(source: IO[bytes], target: IO[bytes], passphrase: str, title: str) -> None:
    target.writelines(_decrypted(source, passphrase, title))


def first_chunk(head: bytes, passphrase: str) -> bytes:
    """From the start of a file. Empty if that is damaged, or has another passphrase."""
    try:
        return next(_decrypted(io.BytesIO(head), passphrase, ""))
    except SlipwayError:
        return b""


def _decrypted(source: IO[bytes], passphrase: str, title: str) -> Iterator[bytes]:
    damaged = SlipwayError(f"{title} is cut short or damaged, or was not encrypted with a passphrase.")
    header = _HEADER.fullmatch(b"".join(source.readline(100) for _line in range(4)))
    if not header or int(header[3]) > _MOST_WORK or b"_" in header[0]:
        raise damaged
    salt, wrapped = (base64.b64decode(header[group] + b"==") for group in (2, 4))
    try:
        key = _wrapper(passphrase, salt, int(header[3])).decrypt(bytes(12), wrapped, None)
    except InvalidTag:
        raise SlipwayError(f"slipway_backup_passphrase is not the passphrase of {title}.") from None
    if not hmac.compare_digest(_seal(key, header[1]), header[5]):
        raise damaged
    cipher = ChaCha20Poly1305(_derive(key, source.read(16), b"payload"))
    try:
        for counter, chunk in _chunks(source, _CHUNK + _TAG):
            yield cipher.decrypt(counter, chunk, None)
    except InvalidTag:
        raise damaged from None
