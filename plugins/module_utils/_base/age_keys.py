"""Private to slipway.kube. Reads the keys that `age-keygen` writes, which are in Bech32."""

from __future__ import annotations

import re

from .errors import SlipwayError

PUBLIC, SECRET = "age", "age-secret-key-"
_DIGITS = "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
_GENERATOR = (0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3)


def keys_in(text: str, kind: str, name: str) -> list[bytes]:
    """`text` may be a whole file, with its comments. No key is shown, since a secret one may be in the wrong place."""
    keys = [_decoded(word.lower(), kind) for word in re.sub(r"#.*", "", text).replace(",", " ").split()]
    if not keys or not all(keys):
        start = "age1" if kind == PUBLIC else "AGE-SECRET-KEY-1"
        raise SlipwayError(
            f"{name} takes whole keys of age-keygen, which begin with {start}. One is mistyped or is no such key."
        )
    return keys


def _decoded(word: str, kind: str) -> bytes:
    """Empty unless its checksum holds."""
    if not (found := re.fullmatch(f"{kind}1([{_DIGITS}]{{58}})", word)):
        return b""
    digits, check = [_DIGITS.index(each) for each in found[1]], 1
    for value in (*(ord(each) >> 5 for each in kind), 0, *(ord(each) & 31 for each in kind), *digits):
        top, check = check >> 25, (check & 0x1FFFFFF) << 5 ^ value
        for bit, term in enumerate(_GENERATOR):
            check ^= term * (top >> bit & 1)
    number = int("".join(f"{digit:05b}" for digit in digits[:-6]), 2)
    return (number >> 4).to_bytes(32, "big") if check == 1 else b""
