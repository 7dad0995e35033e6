"""Private to slipway.kube. Kubernetes version numbers."""

from __future__ import annotations

import re
from typing import NamedTuple

from .errors import SlipwayError

# Distributions add a suffix: v1.30.4-eks-a737599, v1.30.5-gke.1014001, v1.31.1+k3s1, v1.31.1+rke2r1.
_REPORTED = re.compile(r"v?(\d{1,4})\.(\d{1,4})\.(\d{1,6})(?:[-+][0-9A-Za-z.+-]*)?", re.ASCII)
_WANTED = re.compile(r"v?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,6}))?", re.ASCII)


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"

    @property
    def series(self) -> str:
        return f"{self.major}.{self.minor}"


def parse_version(text: object, what: str = "version") -> Version:
    """A version as a component reports it. `what` names it in the error."""
    match = _REPORTED.fullmatch(text.strip()) if isinstance(text, str) else None
    if not match:
        raise SlipwayError(f"{what}: {text!r} is not a version such as 1.34.3.")
    return Version(*map(int, match.groups()))


def parse_wanted(value: object, what: str) -> str:
    """A version as a user asks for it, without the v: "1.34.3", or "1.34" for that minor's newest patch."""
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        raise SlipwayError(
            f'{what} is the number {value}. Put it in quotes, as in "1.30": YAML reads an unquoted 1.30 as 1.3.'
        )
    match = _WANTED.fullmatch(value.strip()) if isinstance(value, str) else None
    if not match:
        raise SlipwayError(f'{what}: {value!r} is not a version such as "1.34.3" or "1.34".')
    return ".".join(str(int(part)) for part in match.groups() if part is not None)


def readable(text: str | None) -> Version | None:
    """None for what is not a version, which is for the skew guard to report."""
    try:
        return parse_version(text) if text else None
    except SlipwayError:
        return None


def is_older(text: str | None, version: Version | None) -> bool:
    """False if either is unknown."""
    own = readable(text)
    return bool(own and version and own < version)
