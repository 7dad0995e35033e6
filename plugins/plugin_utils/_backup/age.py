"""Private to slipway.kube. Encryption in the format of age, so that `age -d` opens a backup without us.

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
from collections.abc import Iterator, Sequence
from typing import IO

from ...module_utils._base.errors import SlipwayError
from ...module_utils._system.archive import ENCRYPTED

# ansible-core depends on it, but its import test runs without.
with contextlib.suppress(ImportError):
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF
    from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

MAGIC = ENCRYPTED
# As powers of two. scrypt takes a KiB for each.
WORK, _MOST_WORK = 18, 20
_CHUNK, _TAG = 2**16, 16
_MOST_LINES = 1000
_PASSPHRASE_STANZA = re.compile(
    rb"%s\n-> scrypt ([A-Za-z\d+/]{22}) ([1-9]\d?)\n([A-Za-z\d+/]{43})\n---" % re.escape(MAGIC)
)
_KEY_STANZA = re.compile(rb"\n-> X25519 ([A-Za-z\d+/]{43})\n([A-Za-z\d+/]{43})(?=\n)")


def _text(data: bytes) -> bytes:
    return base64.b64encode(data).rstrip(b"=")


def _wrapper(passphrase: str, salt: bytes, work: int) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(Scrypt(MAGIC + b"/scrypt" + salt, 32, 2**work, 8, 1).derive(passphrase.encode()))


def _key_wrapper(secret: bytes, peer: bytes, share: bytes, recipient: bytes) -> ChaCha20Poly1305:
    agreed = X25519PrivateKey.from_private_bytes(secret).exchange(X25519PublicKey.from_public_bytes(peer))
    return ChaCha20Poly1305(_derive(agreed, share + recipient, MAGIC + b"/X25519"))


def public_key(secret: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(secret).public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)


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
    key, salt = os.urandom(16), os.urandom(16)
    wrapped = _wrapper(passphrase, salt, work).encrypt(bytes(12), key, None)
    _write(source, target, key, b"-> scrypt %s %d\n%s\n" % (_text(salt), work, _text(wrapped)))


def encrypt_to(source: IO[bytes], target: IO[bytes], recipients: Sequence[bytes]) -> None:
    key, stanzas = os.urandom(16), b""
    for recipient in recipients:
        share = public_key(secret := os.urandom(32))
        wrapped = _key_wrapper(secret, recipient, share, recipient).encrypt(bytes(12), key, None)
        stanzas += b"-> X25519 %s\n%s\n" % (_text(share), _text(wrapped))
    _write(source, target, key, stanzas)


def _write(source: IO[bytes], target: IO[bytes], key: bytes, stanzas: bytes) -> None:
    header, nonce = b"%s\n%s---" % (MAGIC, stanzas), os.urandom(16)
    target.write(b"%s %s\n%s" % (header, _seal(key, header), nonce))
    cipher = ChaCha20Poly1305(_derive(key, nonce, b"payload"))
    for counter, chunk in _chunks(source, _CHUNK):
        target.write(cipher.encrypt(counter, chunk, None))


def decrypt(
    source: IO[bytes], target: IO[bytes], passphrase: str | None, title: str, identities: Sequence[bytes] = ()
) -> None:
    target.writelines(_decrypted(source, passphrase, title, identities))


def first_chunk(head: bytes, passphrase: str) -> bytes:
    """From the start of a file. Empty if that is damaged, or has another passphrase."""
    try:
        return next(_decrypted(io.BytesIO(head), passphrase, ""))
    except SlipwayError:
        return b""


def _key_by_passphrase(stanza: re.Match[bytes], passphrase: str | None, title: str) -> bytes:
    if not passphrase:
        raise SlipwayError(f"{title} is encrypted. Set slipway_backup_passphrase.")
    salt, wrapped = (base64.b64decode(stanza[group] + b"==") for group in (1, 3))
    try:
        return _wrapper(passphrase, salt, int(stanza[2])).decrypt(bytes(12), wrapped, None)
    except InvalidTag:
        raise SlipwayError(f"slipway_backup_passphrase is not the passphrase of {title}.") from None


def _key_by_identity(stanzas: Sequence[tuple[bytes, bytes]], identities: Sequence[bytes], title: str) -> bytes:
    for stanza, secret in itertools.product(stanzas, identities):
        share, wrapped = (base64.b64decode(each + b"==") for each in stanza)
        with contextlib.suppress(InvalidTag, ValueError):
            return _key_wrapper(secret, share, share, public_key(secret)).decrypt(bytes(12), wrapped, None)
    raise SlipwayError(f"{title} is encrypted to public keys. Set slipway_backup_identity to the secret key of one.")


def _decrypted(
    source: IO[bytes], passphrase: str | None, title: str, identities: Sequence[bytes] = ()
) -> Iterator[bytes]:
    damaged, header = SlipwayError(f"{title} is cut short or damaged, or has a kind of key that we cannot use."), b""
    for _number in range(_MOST_LINES):
        if (line := source.readline(1000)).startswith(b"--- "):
            break
        header += line
    header += b"---"
    if (stanza := _PASSPHRASE_STANZA.fullmatch(header)) and int(stanza[2]) <= _MOST_WORK:
        key = _key_by_passphrase(stanza, passphrase, title)
    elif stanzas := _KEY_STANZA.findall(header):
        key = _key_by_identity(stanzas, identities, title)
    else:
        raise damaged
    if not hmac.compare_digest(b"--- %s\n" % _seal(key, header), line):
        raise damaged
    cipher = ChaCha20Poly1305(_derive(key, source.read(16), b"payload"))
    try:
        for counter, chunk in _chunks(source, _CHUNK + _TAG):
            yield cipher.decrypt(counter, chunk, None)
    except InvalidTag:
        raise damaged from None
